// The server's interface.

export class Refusal extends Error {
  /** `status` is 0 where the server did not answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(path, options) {
  const response = await fetch(`/api${path}`, options).catch(() => {
    throw new Refusal(0, "The server does not answer.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: "the server failed" }));
  throw new Refusal(
    response.status,
    detail.replace(/^\p{Ll}/u, (first) => first.toUpperCase()),
  );
}

async function send(method, path, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = isJson ? { "Content-Type": "application/json" } : {};
  const response = await request(path, { method, headers, body: isJson ? JSON.stringify(body) : body });
  return response.status === 204 ? null : response.json();
}

export const get = (path) => send("GET", path);
export const post = (path, body) => send("POST", path, body);
export const put = (path, body) => send("PUT", path, body);
