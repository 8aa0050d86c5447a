// Requests to the studio's own server.

export async function ask(path, body, method = "POST") {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`api/${path}`, { method, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Error("the studio is not answering, or the file cannot be read; is facelight studio still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? "something went wrong in the studio"), { status: response.status });
}

export const settings = await (await ask("presets", undefined, "GET")).json();

export async function upload(path, file) {
  if (file.size > settings.most_bytes) {
    throw new Error(`${file.name} is too large; the limit is ${settings.most_bytes / 1e6} MB`);
  }
  return (await ask(`${path}?${new URLSearchParams({ name: file.name })}`, file)).json();
}

// An open photo. The server keeps only a few, so one that it has let go is sent again.
export class Photo {
  static async open(file) {
    // A copy, since the file on the disk may be replaced while it is open here.
    const copy = file.size > settings.most_bytes ? file : new File([await file.arrayBuffer()], file.name);
    return Object.assign(new Photo(), { file: copy }, await upload("photos", copy));
  }

  async ask(action, body) {
    const key = this.key;
    try {
      return await ask(`photos/${key}/${action}`, body);
    } catch (error) {
      if (error.status !== 410 || this.isClosed) throw error;
      if (key === this.key) this.reopening ??= this.#reopen();
      await this.reopening;
      return ask(`photos/${this.key}/${action}`, body);
    }
  }

  async #reopen() {
    try {
      this.key = (await upload("photos", this.file)).key;
    } finally {
      this.reopening = undefined;
    }
  }

  close() {
    this.isClosed = true;
    fetch(`api/photos/${this.key}`, { method: "DELETE", keepalive: true }).catch(() => {});
  }
}

// Calls `work` for the newest wish only, at most `most` at a time. An answer that a newer one has
// overtaken is not shown, and the last wish always is.
export function newest(most, work, show, fail) {
  let running = 0, wished = 0, started = 0, shown = 0;
  async function start() {
    const number = (started = wished);
    running++;
    try {
      const result = await work();
      if (number > shown) {
        shown = number;
        show(result, number === wished);
      }
    } catch (error) {
      if (number === wished) fail(error);
    }
    running--;
    if (started < wished) start();
  }
  return () => {
    wished++;
    if (running < most) start();
  };
}
