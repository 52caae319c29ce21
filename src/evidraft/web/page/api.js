// The server's interface.

export class Refusal extends Error {
  /** `status` is 0 where the server did not answer. */
  constructor(status, message) {
    super(message.replace(/^\p{Ll}/u, (first) => first.toUpperCase()));
    this.status = status;
  }

  /** Whether the request may have been carried out all the same. A proxy answers 502 for a reply that it lost. */
  get isUnknown() {
    return this.status === 0 || this.status >= 500;
  }
}

const PATIENCE = 90_000; // ms; a save may wait a minute for an import

function silence() {
  throw new Refusal(0, "The server does not answer.");
}

export async function request(path, options) {
  const response = await fetch(`/api${path}`, { signal: AbortSignal.timeout(PATIENCE), ...options }).catch(silence);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, detail ?? "The server failed.");
}

async function send(method, path, body) {
  const headers = body === undefined ? {} : { "Content-Type": "application/json" };
  const response = await request(path, { method, headers, body: JSON.stringify(body) });
  return response.status < 202 ? response.json().catch(silence) : null;
}

export const get = (path) => send("GET", path);
export const post = (path, body) => send("POST", path, body);
export const put = (path, body) => send("PUT", path, body);

/** `onProgress` is called with the share that has been sent, which fetch cannot tell. */
export function postForm(path, form, onProgress) {
  return new Promise((resolve, reject) => {
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    sending.onloadend = () => {
      const { status, response } = sending;
      if (status === 200) resolve(response);
      else reject(new Refusal(status, response?.detail ?? "The server does not answer."));
    };
    sending.open("POST", `/api${path}`);
    sending.send(form);
  });
}
