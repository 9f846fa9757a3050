// The line to the server. Streamlit merges queued reruns and drops their triggers, so only one request
// is ever in flight, and every decision is sent again until the server says that it is stored.

const RESEND_MS = 1500;
const MOST_EVENTS = 200;

const newId = () => Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("");

export class Outbox {
  // Decisions wait in localStorage, one key each, so that they outlive the tab and two tabs never clash.
  constructor(owner) {
    this.prefix = `rnf-outbox ${owner} `;
    this.events = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .sort((a, b) => a.order - b.order);
    this.lastOrder = 0;
    this.sent = new Set(this.events.map((event) => event.id));
  }

  add(event) {
    this.lastOrder = Math.max(Date.now(), this.lastOrder + 1);
    const entry = { ...event, id: newId(), order: this.lastOrder };
    localStorage.setItem(this.prefix + entry.id, JSON.stringify(entry));
    this.events.push(entry);
    this.sent.add(entry.id);
    return entry;
  }

  forget(ids) {
    for (const id of ids) localStorage.removeItem(this.prefix + id);
    this.events = this.events.filter((event) => !ids.includes(event.id));
  }
}

export class Line {
  // `questions()` gives what the screen needs now; `onReply(reply, request)` takes the answer.
  constructor(outbox, questions, onReply, onSilence) {
    Object.assign(this, { outbox, questions, onReply, onSilence, flying: null, timer: null, send: null });
  }

  flush() {
    if (this.flying || !this.send) return;
    const events = this.outbox.events.slice(0, MOST_EVENTS);
    const { asked, context } = this.questions();
    if (!events.length && !Object.keys(asked).length) return;
    this.flying = { id: newId(), events, ...context, ...asked };
    this.transmit(0);
  }

  transmit(attempt) {
    if (attempt > 1) this.onSilence();
    this.send({ ...this.flying, attempt });
    this.timer = setTimeout(() => this.transmit(attempt + 1), RESEND_MS);
  }

  receive(reply) {
    if (!reply || reply.id !== this.flying?.id) return;
    const request = this.flying;
    this.stop();
    this.outbox.forget([...reply.stored, ...(reply.refused ?? []).map(({ id }) => id)]);
    this.onReply(reply, request);
    if (reply.error) this.timer = setTimeout(() => this.flush(), RESEND_MS);
    else this.flush();
  }

  stop() {
    clearTimeout(this.timer);
    this.flying = null;
  }
}
