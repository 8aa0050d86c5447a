// A state that is edited in place, and the steps to undo.

const MOST_STEPS = 200;

export class History {
  #steps;
  #at = 0;

  constructor(state) {
    this.state = state;
    this.#steps = [JSON.stringify(state)];
  }

  get canUndo() {
    return this.#at > 0;
  }

  get canRedo() {
    return this.#at < this.#steps.length - 1;
  }

  // Ends a step: a whole drag is one.
  settle() {
    const now = JSON.stringify(this.state);
    if (now === this.#steps[this.#at]) return;
    this.#steps = [...this.#steps.slice(0, this.#at + 1), now].slice(-MOST_STEPS);
    this.#at = this.#steps.length - 1;
  }

  go(steps) {
    this.settle();
    this.#at = Math.min(Math.max(this.#at + steps, 0), this.#steps.length - 1);
    this.state = JSON.parse(this.#steps[this.#at]);
  }
}
