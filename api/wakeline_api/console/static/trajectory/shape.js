// The branches of a head, as far as they are known. Forks and side heads are listed by the API.
// Reverts and the ends of compactions are learned from the events that have been read.

export const sideHead = (start) => `compaction-${start}`;

export class Shape {
  last = 0;
  inherited = 0; // the last seq that came from the agent that this one was forked from
  forks = [];
  starts = new Set(); // of compactions
  ends = new Map(); // a compaction's start, and the event that closed it
  reverts = new Map(); // a `Revert`'s seq, and where it went to
  #abandoned = null;

  learn = (event) => {
    const { type, seq } = event;
    if (type === "PromptCompactionStart") this.starts.add(seq);
    const closed = type.startsWith("PromptCompaction") ? event.start : event.compaction;
    if (closed) this.ends.set(closed, { seq, adopted: type === "PromptCompactionEnd" });
    if (type === "Revert") {
      this.reverts.set(seq, event.to);
      this.#abandoned = null;
    }
  };

  /** The stretches that the conversation no longer goes through, each as its first and last seq. */
  get abandoned() {
    if (this.#abandoned) return this.#abandoned;
    this.#abandoned = [];
    let reached = Infinity;
    for (const [seq, to] of [...this.reverts].sort(([a], [b]) => b - a)) {
      if (seq > reached) continue; // itself reverted
      if (to < seq - 1) this.#abandoned.push([to + 1, seq - 1]);
      reached = to;
    }
    return this.#abandoned;
  }

  stretchAt(seq) {
    return this.abandoned.find(([first, last]) => first <= seq && seq <= last);
  }

  /** The compaction that runs beside this event, or is closed by it. */
  compactionAt(seq) {
    for (const [start, end] of this.ends) if (start < seq && seq <= end.seq) return end;
    return null;
  }

  forksAt(seq) {
    return this.forks.filter((fork) => fork.seq === seq);
  }
}
