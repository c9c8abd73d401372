import { laterOffsets } from "../../runner/kept-output.js";
import { segmentPath } from "../../system/log-files.js";
import { CHUNK_BYTES, openIfThere } from "./read.js";
import type { KeptLog } from "./segments.js";

const NEWLINE = 0x0a;

/** The offset at which the last so many kept lines begin. As for `tail`, an unended line counts. */
export async function tailOffset(log: KeptLog, lines: number): Promise<number> {
  let left = lines;
  let end: number | undefined;
  for await (const { offset, bytes } of chunksFromEnd(log)) {
    end ??= offset + bytes.length;
    if (lines === 0) return end;
    for (let at = bytes.length; at > 0; at -= 1) {
      if (bytes[at - 1] !== NEWLINE || offset + at === end) continue;
      left -= 1;
      if (left === 0) return offset + at;
    }
  }
  return 0;
}

async function* chunksFromEnd(log: KeptLog): AsyncGenerator<{ offset: number; bytes: Buffer }> {
  for (const begins of [0, ...laterOffsets(log.home, log.id, log.stream)].reverse()) {
    const file = await openIfThere(segmentPath(log.home, log.id, log.stream, begins));
    if (file === null) {
      const small = begins === 0 ? await log.outputs.read(log) : null;
      if (small !== null) yield { offset: 0, bytes: small };
      continue;
    }
    try {
      for (let to = (await file.stat()).size; to > 0; to -= CHUNK_BYTES) {
        const from = Math.max(0, to - CHUNK_BYTES);
        const { buffer } = await file.read(Buffer.alloc(to - from), 0, to - from, from);
        yield { offset: begins + from, bytes: buffer };
      }
    } finally {
      await file.close();
    }
  }
}
