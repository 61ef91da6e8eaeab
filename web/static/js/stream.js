// The tab's one event stream. It goes on from its last event after any break, and rests while the tab is hidden.
// EventSource can't send the session's token, so the stream is read with fetch.

import { Refusal, send } from "./api.js";
import { byId } from "./dom.js";

// A browser has six connections to a host. Tabs beyond this many ask in turns instead of holding one.
const STREAMS = 3;
const PAUSE_MS = 500;

/**
 * @param {string} dispatch An id, or "" for the summaries of all.
 * @param {string} cursor
 * @param {(messages: Message[]) => void} receive
 */
export async function follow(dispatch, cursor, receive) {
  /** @param {boolean} hold */
  async function listen(hold) {
    const hidden = new AbortController();
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
    const address = `/api/events?${new URLSearchParams({ dispatch, follow: String(hold) })}`;
    try {
      const response = await send(address, { headers: { "Last-Event-ID": cursor }, signal: hidden.signal });
      byId("connection").textContent = "";
      for await (const messages of batches(response)) {
        cursor = messages.findLast(({ id }) => id)?.id ?? cursor;
        receive(messages);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.status === 401) location.reload();
      if (!hidden.signal.aborted) byId("connection").textContent = error.status ? error.message : "Reconnecting…";
    } finally {
      hidden.abort();
    }
  }

  for (;;) {
    while (document.hidden)
      await new Promise((go) => document.addEventListener("visibilitychange", go, { once: true }));
    await withSlot(listen);
    await new Promise((go) => setTimeout(go, PAUSE_MS));
  }
}

/**
 * Browsers have no locks on plain HTTP beyond loopback, so there every tab asks in turns.
 * @param {(held: boolean) => Promise<void>} work
 */
async function withSlot(work) {
  for (let slot = 0; isSecureContext && slot < STREAMS; slot++) {
    const held = await navigator.locks.request(`stream-${slot}`, { ifAvailable: true }, async (lock) => {
      if (lock) await work(true);
      return Boolean(lock);
    });
    if (held) return;
  }
  await work(false);
}

/**
 * The whole messages of each chunk, until the stream ends or breaks.
 * @param {Response} response
 * @returns {AsyncGenerator<Message[]>}
 */
async function* batches(response) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const chunk = await reader.read().catch(() => null);
    if (!chunk || chunk.done) return;
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice("data: ".length)));
  }
}
