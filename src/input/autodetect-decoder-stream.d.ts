declare module "autodetect-decoder-stream" {
  import { Transform } from "node:stream";

  /** Takes bytes and gives strings. */
  export default class AutoDetectDecoderStream extends Transform {
    constructor(options: { consumeSize: number; minConfidence: number });
    /** Known by the time that the first string comes. */
    readonly _detectedEncoding: string;
  }
}
