import type { ErrorBody } from "../api/views.js";
import { BaseTransport } from "./base-transport.js";
import { ApiError, ConnectionBroken, notSnug, ServerUnavailable } from "./errors.js";

export interface FetchOptions {
  /** Such as `https://build-1:7684`; empty for a page's own server. */
  origin: string;
  /** Asked before each call. */
  token(): Promise<string> | string;
}

/** Calls made with `fetch`, as in a browser. A call fails at once while the server is away. */
export class FetchTransport extends BaseTransport<Uint8Array> {
  constructor(private readonly options: FetchOptions) {
    super();
  }

  async json<Answer>(method: string, path: string, body?: unknown): Promise<Answer> {
    return this.read<Answer>(await this.call(path, { method, body: JSON.stringify(body) }));
  }

  /** Browsers cannot stream a body over HTTP/1.1, so it is gathered first. */
  async upload<Answer>(path: string, bytes: AsyncIterable<Uint8Array>): Promise<Answer> {
    const parts: Uint8Array<ArrayBuffer>[] = [];
    for await (const part of bytes) parts.push(new Uint8Array(part));
    return this.read<Answer>(await this.call(path, { method: "POST", body: new Blob(parts) }));
  }

  async stream(
    method: string,
    path: string,
    body: unknown,
    signal?: AbortSignal,
  ): Promise<AsyncIterable<Uint8Array>> {
    const response = await this.call(path, { method, body: JSON.stringify(body), signal });
    return this.chunksOf(response, signal);
  }

  /** `fetch` keeps its own connections. */
  close(): void {}

  private async call(path: string, request: RequestInit): Promise<Response> {
    const headers = { authorization: `Bearer ${await this.options.token()}` };
    const response = await fetch(this.options.origin + path, { ...request, headers }).catch(() => {
      request.signal?.throwIfAborted();
      throw new ServerUnavailable("cannot reach the server");
    });
    if (response.ok) return response;
    const { error } = await this.read<Partial<ErrorBody>>(response);
    if (error) throw new ApiError(error.code, error.message);
    throw notSnug(response.status);
  }

  private async read<Answer>(response: Response): Promise<Answer> {
    return (await response.json().catch(() => this.broke())) as Answer;
  }

  private async *chunksOf(response: Response, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
    if (response.body === null) return;
    const reader = (response.body as ReadableStream<Uint8Array>).getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } catch {
      signal?.throwIfAborted();
      this.broke();
    } finally {
      await reader.cancel().catch(() => undefined);
    }
  }

  private broke(): never {
    throw new ConnectionBroken();
  }
}
