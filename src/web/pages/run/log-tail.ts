/** The end of one stream, which is read a piece at a time and kept in one text node. */
import type { LogRequest } from "../../../client/streams.js";
import { foldReturns, readableOutput } from "../../../wording/output.js";
import { client } from "../../live/feed.js";

/** More of either would take the browser so long to lay out that the page fell behind its run. */
const SHOWN_BYTES = 128 * 1024;
const SHOWN_LINES = 2000;
/** While someone reads, nothing is taken away, and this many times as much may gather. */
const HELD_FACTOR = 2;
/** Within this distance of the end, the view follows new output. */
const FOLLOW_PX = 24;

export const UNREAD = {
  /** How far the stream has been read. */
  offset: 0,
  isEmpty: true,
  /** Its beginning is not shown. */
  isCut: false,
  /** There is more, which would take away what someone is looking at. */
  isWaiting: false,
};

export class LogTail {
  progress = UNREAD;
  private text = "";
  private decoder = new TextDecoder();
  private readonly node = document.createTextNode("");

  constructor(
    private readonly box: HTMLElement,
    private readonly request: LogRequest,
  ) {
    box.append(this.node);
  }

  async advance(end: number): Promise<void> {
    const { offset } = this.progress;
    if (end <= offset) return;
    const from = Math.max(offset, end - SHOWN_BYTES);
    const skips = from > offset;
    const chunks = await readRange(this.request, from, end);
    const isHeld = this.isHeld();
    if (isHeld && (skips || lastPart(this.text, HELD_FACTOR) !== this.text)) {
      this.progress = { ...this.progress, isWaiting: true };
      return;
    }

    if (skips) this.decoder = new TextDecoder();
    const more = chunks.map((bytes) => this.decoder.decode(bytes, { stream: true })).join("");
    const whole = foldReturns(skips ? fromLineStart(more) : this.text + more);
    this.text = isHeld ? whole : lastPart(whole, 1);
    const isCut = this.progress.isCut || skips || this.text !== whole;
    this.progress = { offset: end, isEmpty: this.text === "", isCut, isWaiting: false };
    rewrite(this.node, readableOutput(this.text));
    if (!isHeld) this.box.scrollTo(0, this.box.scrollHeight);
  }

  /** Whether someone has scrolled up, or has selected some of it. */
  private isHeld(): boolean {
    const { scrollHeight, scrollTop, clientHeight } = this.box;
    const selection = getSelection();
    const isSelected = selection?.isCollapsed === false && selection.containsNode(this.node, true);
    return this.text !== "" && (isSelected || scrollHeight - scrollTop - clientHeight > FOLLOW_PX);
  }
}

/** The server would go on for as long as a flood of output does. */
async function readRange(request: LogRequest, from: number, end: number): Promise<Uint8Array[]> {
  const chunks: Uint8Array[] = [];
  let wanted = end - from;
  for await (const bytes of client.log({ ...request, offset: from })) {
    chunks.push(bytes.subarray(0, wanted));
    wanted -= bytes.length;
    if (wanted <= 0) break;
  }
  return chunks;
}

function lastPart(text: string, factor: number): string {
  const most = factor * SHOWN_BYTES;
  const lines = (text.length > most ? fromLineStart(text.slice(-most)) : text).split("\n");
  return lines.slice(-factor * SHOWN_LINES - 1).join("\n");
}

/** Drops what is left of a line that was cut, unless nothing follows it. */
function fromLineStart(text: string): string {
  return text.slice(text.indexOf("\n") + 1) || text;
}

/** A selection survives only in the part of a node that is left alone. */
function rewrite(node: Text, text: string): void {
  const { data } = node;
  let same = 0;
  while (same < data.length && data[same] === text[same]) same += 1;
  node.replaceData(same, data.length - same, text.slice(same));
}
