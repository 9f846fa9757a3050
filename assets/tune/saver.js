// The line to the server. Streamlit merges queued reruns and drops their triggers, so each request holds
// all that is unanswered, and is sent again until the server names it.

const RESEND_MS = 1500;
const QUIET_MS = 200;
const SILENT_AFTER = 3;
// An unsaved γ outlives a reload, but not so long that it could undo a later one from another tab.
const UNSAVED_MS = 30_000;

export class Saver {
  constructor(audit, version, onSilence) {
    Object.assign(this, { key: `rnf-gamma ${audit}`, version, onSilence, request: null, attempt: 0 });
    const unsaved = JSON.parse(sessionStorage.getItem(this.key));
    if (unsaved && Date.now() - unsaved.time < UNSAVED_MS) this.save(unsaved.gamma);
  }

  get isSaving() {
    return this.request?.gamma !== undefined;
  }

  get isSilent() {
    return this.attempt > SILENT_AFTER;
  }

  // null stands for the γ that the method chose. A run of keys is saved once, when it ends.
  save(gamma, delay = QUIET_MS) {
    sessionStorage.setItem(this.key, JSON.stringify({ gamma, time: Date.now() }));
    this.ask({ gamma }, delay);
  }

  ask(wishes = {}, delay = 0) {
    this.request = { ...this.request, ...wishes, id: `${Date.now()} ${Math.random()}` };
    this.attempt = 0;
    clearTimeout(this.timer);
    if (delay) this.timer = setTimeout(() => this.transmit(), delay);
    else this.transmit();
  }

  flush() {
    if (this.request && !this.attempt) this.transmit();
  }

  transmit() {
    clearTimeout(this.timer);
    if (!this.send({ ...this.request, version: this.version(), attempt: this.attempt++ })) return;
    if (this.isSilent) this.onSilence();
    this.timer = setTimeout(() => this.transmit(), RESEND_MS);
  }

  // Returns whether this was the answer to a request that saved a γ.
  receive(answered) {
    if (!this.request || answered !== this.request.id) return false;
    const saved = this.isSaving;
    clearTimeout(this.timer);
    sessionStorage.removeItem(this.key);
    Object.assign(this, { request: null, attempt: 0 });
    return saved;
  }
}
