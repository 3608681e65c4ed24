import { bytes, floats } from "./arrays";
import { uniqueId } from "./dom";
import type { Call, Model, Packed, Part, Reply, Request } from "./protocol";

export interface Stems {
  first: number;
  length: number;
  stems: Float32Array;
  differences: Float32Array;
  /** What `differences` is multiplied by. */
  ratio: number;
}

export function decodePart({ first, stems, differences }: Part): Stems {
  const rows = floats(stems);
  const shared = { first, length: stems.shape[1], stems: rows };
  return typeof differences === "number"
    ? { ...shared, differences: rows, ratio: differences }
    : { ...shared, differences: floats(differences), ratio: 1 };
}

/** Hosts throw when the kernel has gone. */
export function attemptToSend(send: () => void): void {
  try {
    send();
  } catch {}
}

const KEPT_SAMPLES = 24e6;
const ASK_AGAIN_MS = 1500;

/** The messages of one model, shared by its views: stems as they arrive, and calls with replies. */
export class Channel extends EventTarget {
  private parts = new Map<string, Stems>();
  private asked = new Map<string, number>();
  private calls = new Map<string, (error: string | null, data?: DataView) => void>();

  constructor(
    private model: Model,
    private embedded: (key: string) => Part | null = () => null,
  ) {
    super();
    model.on("msg:custom", (reply: Reply, buffers: DataView[]) => this.receive(reply, buffers));
  }

  private receive(reply: Reply, buffers: DataView[]): void {
    if (reply.type === "reply") {
      this.calls.get(reply.id)?.(reply.error, buffers[0]);
      this.calls.delete(reply.id);
      return;
    }
    // A message's buffers travel beside it, in the order of the arrays that it describes.
    const { stems, differences } = reply.part;
    for (const [i, data] of buffers.entries()) ([stems, differences][i] as Packed).data = data;
    this.keep(reply.key, decodePart(reply.part));
    this.asked.delete(reply.key);
    this.dispatchEvent(new Event("part"));
  }

  private keep(key: string, part: Stems): void {
    this.parts.delete(key);
    this.parts.set(key, part);
  }

  part(key: string): Stems | undefined {
    const stored = !this.parts.has(key) && this.embedded(key);
    if (stored) this.keep(key, decodePart(stored));
    return this.parts.get(key);
  }

  /** Drop the oldest stems past the memory bound, but none of those in use. */
  trim(inUse: string[]): void {
    let total = 0;
    for (const [key, { stems }] of [...this.parts].reverse()) {
      total += stems.length;
      if (total > KEPT_SAMPLES && !inUse.includes(key)) this.parts.delete(key);
    }
  }

  /** Ask for the stems that are neither here nor on their way. */
  want(wanted: string[]): void {
    const now = performance.now();
    const keys = wanted.filter(
      (key) => key && !this.part(key) && now - (this.asked.get(key) ?? -Infinity) > ASK_AGAIN_MS,
    );
    for (const key of keys) this.asked.set(key, now);
    if (keys.length) this.tell({ type: "parts", keys });
  }

  /** A message that cannot be sent is as one that is never answered, which the view reports. */
  tell(request: Request, buffers: ArrayBuffer[] = []): void {
    attemptToSend(() => this.model.send(request, undefined, buffers));
  }

  call(request: Call, buffers: ArrayBuffer[] = []) {
    const id = uniqueId();
    return new Promise<Uint8Array<ArrayBuffer>>((resolve, reject) => {
      this.calls.set(id, (error, data) =>
        error ? reject(new Error(error)) : resolve(bytes({ data: data ?? "" })),
      );
      this.tell({ ...request, id }, buffers);
    });
  }

  clear(): void {
    this.parts.clear();
  }
}
