// Picks the page for the address. Links are ordinary links: every page starts from the daemon's word alone.

import { Refusal, api } from "./api.js";
import { byId, h, show } from "./dom.js";
import { dispatchPage } from "./pages/dispatch.js";
import { homePage } from "./pages/home.js";
import { reportPage } from "./pages/report.js";
import { settingsPage } from "./pages/settings.js";
import { redeemLink, signInPage } from "./pages/sign-in.js";
import { sentence } from "./parts/controls.js";

async function start() {
  const [, section, id] = location.pathname.split("/");
  const fault = section === "sign-in" ? await redeemLink() : "";
  if (fault === null) return;
  const { account, oidc } = await api("get", "/api/session");
  if (!account) return signInPage(oidc, fault);
  if (section === "sign-in") return location.replace("/");
  for (const link of byId("sections").querySelectorAll("a")) {
    if (link.pathname === location.pathname) link.ariaCurrent = "page";
  }
  if (section === "d") return dispatchPage(id, account);
  if (section === "report") return reportPage(account);
  if (section === "settings") return settingsPage(account);
  return homePage(account);
}

start().catch((error) => {
  if (!(error instanceof Refusal)) throw error;
  const title = error.status === 404 ? "Not found" : "This page can't be shown";
  const home = h("a", { href: "/", className: "button" }, "All dispatches");
  show(title, h("div", "column empty", h("h1", {}, title), h("p", {}, ...sentence(error.message)), home));
});
