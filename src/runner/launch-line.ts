/** Launches that the kernel had no room for. They try again one by one, lest they crowd each other out. */
const AFTER_REFUSAL_MS = 200;
const BETWEEN_TRIES_MS = 20;

export class LaunchLine {
  /** By attempt key, the longest waiting first. */
  private readonly waiting = new Map<string, () => void>();
  private timer: NodeJS.Timeout | undefined;

  join(key: string, tryAgain: () => void): void {
    this.waiting.set(key, tryAgain);
    this.nextAfter(AFTER_REFUSAL_MS);
  }

  /** Gives one its turn at once, if it is in the line. */
  call(key: string): void {
    const tryAgain = this.waiting.get(key);
    this.waiting.delete(key);
    tryAgain?.();
  }

  close(): void {
    clearTimeout(this.timer);
    this.waiting.clear();
  }

  private nextAfter(delayMs: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const [first] = this.waiting.keys();
      if (first === undefined) return;
      this.nextAfter(BETWEEN_TRIES_MS);
      this.call(first);
    }, delayMs);
  }
}
