import type { Requests } from "../../../../protocol/sculler";

export type * from "../../../../protocol/sculler";

export const PROTOCOL_VERSION = 1;
export const BAD_KEY = -32000;
export const UNKNOWN_SESSION = -32002;

export type Method = keyof Requests;
export type Params<M extends Method> = Requests[M]["params"];
export type Result<M extends Method> = Requests[M]["result"];
export type Request = <M extends Method>(method: M, params: Params<M>) => Promise<Result<M>>;

/** What was thrown, in a form that survives a trip through JSON. */
export function failureOf(error: unknown): { message: string; code?: unknown } {
  const { message, code } = Object(error) as { message?: unknown; code?: unknown };
  return { message: typeof message === "string" ? message : String(error), code };
}
