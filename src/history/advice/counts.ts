/** How often each number came. */
export class Counts {
  private readonly byValue = new Map<number, { times: number }>();
  /** A job's runs mostly ask for the same, which spares them a search. */
  private latestValue = NaN;
  private latest = { times: 0 };

  add(value: number | null): void {
    if (value === null) return;
    if (value !== this.latestValue) {
      let count = this.byValue.get(value);
      if (count === undefined) this.byValue.set(value, (count = { times: 0 }));
      this.latestValue = value;
      this.latest = count;
    }
    this.latest.times += 1;
  }

  entries(): [value: number, times: number][] {
    return [...this.byValue].map(([value, { times }]) => [value, times]);
  }

  /** The value counted most often, and the larger of two that tie. */
  commonest(): number | null {
    let best: number | null = null;
    let most = 0;
    for (const [value, { times }] of this.byValue) {
      if (times > most || (times === most && value > (best ?? 0))) [best, most] = [value, times];
    }
    return best;
  }
}
