// What Node and browsers share of talking to a model hub: addresses, refusals and retries.
import type { DownloadOptions } from './model-files.js';

const DEFAULT_ENDPOINT = 'https://huggingface.co';

const HUB_ID = /^(\w[\w.-]*\/\w[\w.-]*)(?:@(\w[\w.-]*))?$/;
const MAX_WAIT_SECONDS = 60;

export const isHubId = (text: string): boolean => HUB_ID.test(text);

/** The network or the server failed, in a way that may pass. */
export class Interruption extends Error {}

/** A repository at a revision. */
export class Repository {
  readonly #endpoint: string;
  readonly #token?: string;

  private constructor(
    readonly id: string,
    readonly revision: string,
    { endpoint = DEFAULT_ENDPOINT, token }: DownloadOptions,
  ) {
    if (!/^https?:\/\/[^@/]+(\/|$)/i.test(endpoint) || !URL.canParse(endpoint))
      throw new Error(
        `The hub's endpoint (HF_ENDPOINT) must be an address like ${DEFAULT_ENDPOINT}, with no password in it.`,
      );
    this.#endpoint = endpoint.replace(/\/+$/, '');
    this.#token = token?.trim() || undefined;
    // `fetch` would refuse such a header too, and quote it.
    if (this.#token && !/^[!-~]+$/.test(this.#token))
      throw new Error('The hub token has spaces or odd characters in it; copy it again.');
  }

  /** From `owner/name` or `owner/name@revision`. Nothing if the text is neither. */
  static named(text: string, options: DownloadOptions): Repository | undefined {
    const [, id, revision = 'main'] = HUB_ID.exec(text) ?? [];
    return id ? new Repository(id, revision, options) : undefined;
  }

  folderAt(revision: string): string {
    return `${this.#endpoint}/${this.id}/resolve/${revision}/`;
  }

  /** `fetch` drops this header when a redirect leaves the host, as those to a hub's storage do. */
  headersFor(url: string): Record<string, string> {
    const isHub = new URL(url).origin === new URL(this.#endpoint).origin;
    return this.#token && isHub ? { authorization: `Bearer ${this.#token}` } : {};
  }

  /** Why the hub will not serve this repository, if that is what it answered. */
  refusal({ status, headers }: Response, giveToken: string): Error | undefined {
    const code = headers.get('x-error-code');
    const { id } = this;
    if (code === 'RevisionNotFound')
      return new Error(`${id} has no revision "${this.revision}"; check what follows the @.`);
    if (code === 'GatedRepo') {
      const token = this.#token ? 'with the account that your token is of' : `and ${giveToken}`;
      return new Error(`${id} is gated: accept its licence at ${this.#endpoint}/${id} ${token}.`);
    }
    if (code !== 'RepoNotFound' && status !== 401 && status !== 403) return undefined;
    const token = this.#token ? 'check that your token may read it' : giveToken;
    return new Error(
      `${id} is not a folder, nor a repository that ${new URL(this.#endpoint).host} will serve; check the name or, if it is gated or private, accept its licence and ${token}.`,
    );
  }
}

/** The address of a file in a folder, which ends in a slash. */
export const fileUrl = (folder: string, name: string): string =>
  folder + name.split('/').map(encodeURIComponent).join('/');

/** Any answer but "try later", which like a broken connection is an `Interruption`. */
export async function request(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch(interrupted(init.signal));
  const { status } = response;
  if (status !== 408 && status !== 429 && status < 500) return response;
  await response.body?.cancel();
  throw new Interruption(`the server answered ${status}`);
}

/** For the `catch` of a request or of its body. Addresses stay out of the message: they may be signed. */
export const interrupted =
  (signal?: AbortSignal | null) =>
  (error: unknown): never => {
    signal?.throwIfAborted();
    const code = (error as { cause?: { code?: string } }).cause?.code;
    throw new Interruption(`the connection failed${code ? ` (${code})` : ''}`);
  };

/** Waits longer after each interruption, and counts afresh whenever `headway` has grown. */
export async function retrying<Result>(
  what: string,
  { retries = 4, signal }: DownloadOptions,
  attempt: () => Promise<Result>,
  headway = (): number => 0,
): Promise<Result> {
  for (let failures = 0, best = headway(); ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Interruption)) throw error;
      if (headway() > best) [failures, best] = [0, headway()];
      if (failures >= retries)
        throw new Interruption(`${what}: ${error.message}; try again, and it goes on from there.`);
      // The jitter keeps requests that failed together from coming back together.
      const seconds = Math.min(0.25 * 2 ** failures * (1 + Math.random()), MAX_WAIT_SECONDS);
      await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
      signal?.throwIfAborted();
    }
  }
}
