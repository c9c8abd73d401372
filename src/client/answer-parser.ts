/** Reads one HTTP/1.1 answer as snug's server writes it: with a length, or in chunks. */
import { notSnug } from "./errors.js";

export interface Head {
  statusCode: number;
  /** By names in lower case. */
  headers: Record<string, string | undefined>;
}

const LONGEST_LINE = 16 * 1024;
const LINE_END = "\r\n";

export class AnswerParser {
  /** Null until it is whole. */
  head: Head | null = null;

  private next: "status" | "header" | "size" | "trailer" | "nothing" = "status";
  private readonly begun: Head = { statusCode: 0, headers: {} };
  private unread: Buffer = Buffer.alloc(0);
  /** The bytes of the body that come before `next`. */
  private due = 0;

  get isDone(): boolean {
    return this.next === "nothing" && this.due === 0;
  }

  /** Returns the parts of the body among these bytes. */
  feed(bytes: Buffer): Buffer[] {
    const parts: Buffer[] = [];
    const all = this.unread.length === 0 ? bytes : Buffer.concat([this.unread, bytes]);
    let at = 0;
    while (at < all.length && !this.isDone) {
      if (this.due > 0) {
        const part = all.subarray(at, at + this.due);
        parts.push(part);
        at += part.length;
        this.due -= part.length;
        continue;
      }
      const end = all.indexOf(LINE_END, at, "latin1");
      if ((end < 0 ? all.length : end) - at > LONGEST_LINE) throw this.foreign();
      if (end < 0) break;
      this.takeLine(all.toString("latin1", at, end));
      at = end + LINE_END.length;
    }
    this.unread = all.subarray(at);
    return parts;
  }

  private takeLine(line: string): void {
    if (this.next === "status") {
      if (!line.startsWith("HTTP/1.")) throw this.foreign();
      this.begun.statusCode = this.numberOf(line.split(" ")[1] ?? "", 10);
      this.next = "header";
    } else if (this.next === "header" && line !== "") {
      const colon = line.indexOf(":");
      this.begun.headers[line.slice(0, colon).toLowerCase()] = line.slice(colon + 1).trim();
    } else if (this.next === "header") {
      const { "transfer-encoding": encoding, "content-length": length = "0" } = this.begun.headers;
      if (encoding === undefined) this.due = this.numberOf(length, 10);
      this.next = encoding === undefined ? "nothing" : "size";
      this.head = this.begun;
    } else if (this.next === "size" && line !== "") {
      this.due = this.numberOf(line, 16);
      if (this.due === 0) this.next = "trailer";
    } else if (this.next === "trailer" && line === "") this.next = "nothing";
  }

  private numberOf(text: string, base: number): number {
    const value = parseInt(text, base);
    if (value >= 0) return value;
    throw this.foreign();
  }

  private foreign(): Error {
    return notSnug(this.begun.statusCode || undefined);
  }
}
