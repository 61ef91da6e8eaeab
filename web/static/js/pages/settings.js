import { api, keepToken } from "../api.js";
import { h, show } from "../dom.js";
import { alertBox, badge, button, form, sentence } from "../parts/controls.js";

/** @type {Record<string, [string, string]>} */
const KEYS = {
  ANTHROPIC_API_KEY: ["Anthropic", "For Claude models."],
  GEMINI_API_KEY: ["Gemini", "For Gemini models."],
  OPENAI_API_KEY: ["OpenAI", "For OpenAI's models, and servers with the same API."],
  OPENROUTER_API_KEY: ["OpenRouter", "For models served through OpenRouter."],
  GITHUB_TOKEN: ["GitHub", "To read private repositories, and to open pull requests."],
};

/** @param {Account} account */
export function settingsPage(account) {
  const about = "Keys are sealed in a cookie of this browser, and stored nowhere else. They are never shown again.";
  const keys = h("div", "card", ...Object.entries(account.keys).map(([name, held]) => keyForm(name, held)));
  const who = account.person
    ? `Signed in as ${account.person}.`
    : "Signed in as this machine's operator. Change other settings with `opensrcer config`.";
  const session = h("div", "cluster spread", h("p", "muted", ...sentence(who)), button("Sign out", signOut));
  const sections = [
    h("section", "stack", h("h2", {}, "Keys"), h("p", "muted", about), keys),
    h("section", "stack", h("h2", {}, "Session"), session),
  ];
  show("Settings", h("div", "column narrow", h("h1", {}, "Settings"), ...sections));
}

/**
 * @param {string} name
 * @param {boolean} held
 * @returns {HTMLFormElement}
 */
function keyForm(name, held) {
  const [title, use] = KEYS[name] ?? [name, ""];
  const placeholder = held ? "Replace the key" : name;
  const input = h("input", {
    type: "password",
    ariaLabel: `${title} key`,
    placeholder,
    required: true,
    autocomplete: "off",
  });

  /** @param {string} value */
  async function save(value) {
    const { keys } = await api("put", "/api/keys", { body: { keys: { [name]: value } } });
    const next = keyForm(name, keys[name]);
    element.replaceWith(next);
    next.querySelector("input")?.focus();
  }
  const box = alertBox();
  const about = h("p", {}, h("b", {}, title), " ", h("small", "muted", use));
  const heading = h("div", "cluster spread", about, held && badge(["Saved", "good"]));
  const controls = h("div", "cluster", input, h("button", "button", "Save"), held && button("Forget", () => save("")));
  const element = form("stack key", () => save(input.value), box, heading, controls, box);
  return element;
}

async function signOut() {
  await api("delete", "/api/session");
  keepToken(null);
  location.assign("/");
}
