import { Refusal, api, keepToken } from "../api.js";
import { byId, h, show } from "../dom.js";
import { notice } from "../parts/controls.js";

const REFUSALS = new Map([
  ["unlisted", "That account is not on this daemon's list of people. Ask its operator to add you."],
  ["unverified", "That account's address is not verified. Verify it, and sign in again."],
  ["unreachable", "The sign-in service can't be reached. Try again, or ask the operator to check its address."],
  ["failed", "The sign-in was cancelled or could not be checked. Try again."],
]);

/** @returns {Promise<string | null>} Why the link did not work, or null if the page is on its way. */
export async function redeemLink() {
  const code = location.hash.slice(1);
  const refused = REFUSALS.get(new URLSearchParams(location.search).get("refused") ?? "");
  history.replaceState(null, "", "/sign-in");
  window.onhashchange = () => location.reload();
  if (!code) return refused ?? "";
  try {
    const { token, path } = await api("post", "/api/session", { body: { code } });
    keepToken(token);
    location.replace(path);
    return null;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.message;
  }
}

/**
 * @param {boolean} oidc
 * @param {string} fault
 */
export function signInPage(oidc, fault) {
  const way = oidc
    ? [
        h("p", {}, "Use the account that the operator has listed."),
        h("a", { href: "/auth/login", className: "button primary" }, "Sign in"),
      ]
    : [h("p", {}, "For a one-time link, run this where the daemon runs:"), h("pre", "output", "opensrcer open")];
  byId("sections").hidden = true;
  show(
    "Sign in",
    h("div", "column empty", h("h1", {}, "Sign in to opensrcer"), fault && notice("warn", fault), ...way),
  );
}
