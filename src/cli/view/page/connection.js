// gpurt holds all of the view's state. This follows its frames, and sends it edits.

/** gpurt answers each second, so this many milliseconds without a byte mean that it is out of reach. */
const LONGEST_SILENCE = 5000;
/** A request that has been silent this long is made again, as its connection may be dead for good. */
const GIVE_UP_AFTER = 20000;
const RETRY_AFTER = 1000;
const MOST_EDITS_AT_ONCE = 256;

const NO_ANSWER = `gpurt does not answer, so the picture may be out of date and changes are not applied.
If it is suspended, resume it with fg. If its SSH connection has closed, open that again.
If it has ended, start it again and open the new address. This page keeps trying.`;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const connection = {
  /** While gpurt is out of reach, what the user can do about it. */
  trouble: null,
  /** Whether the user's last edit met a broken connection. */
  lostEdit: false,
  /** Called after any change to the above, or to what `isAwaiting` says. */
  onchange() {},
};

/** An answer that has an error's status, with gpurt's own words. */
class Refusal extends Error {}

/** Fetches a whole answer. Only silence counts against it, and not its length, since a link may be slow. */
export async function request(path, { onsilence = () => {}, ...options } = {}) {
  const controller = new AbortController();
  let timers = [];
  const restartTimers = () => {
    timers.forEach(clearTimeout);
    timers = [setTimeout(onsilence, LONGEST_SILENCE), setTimeout(() => controller.abort(), GIVE_UP_AFTER)];
  };
  const transform = (chunk, stream) => {
    restartTimers();
    stream.enqueue(chunk);
  };
  try {
    restartTimers();
    const response = await fetch(path, { ...options, cache: "no-store", signal: controller.signal });
    const body = new Response(response.body?.pipeThrough(new TransformStream({ transform })));
    if (!response.ok) throw new Refusal(await body.text());
    return { headers: response.headers, bytes: new Uint8Array(await body.arrayBuffer()) };
  } finally {
    timers.forEach(clearTimeout);
  }
}

function setTrouble(trouble) {
  connection.trouble = trouble;
  if (trouble) {
    connection.lostEdit ||= sending;
    unsent.length = 0;
  }
  connection.onchange();
}

export function reportFailure(error) {
  setTrouble(error instanceof Refusal ? `gpurt refuses this page: ${error.message}` : NO_ANSWER);
}

// Frames

/** Hands `show` each frame's heading and image file. A frame is a line of JSON, then that file. */
export async function followFrames(show) {
  let heading = null;
  for (;;) {
    try {
      const { bytes } = await request(`frame?${heading?.number ?? 0}`, { onsilence: () => setTrouble(NO_ANSWER) });
      if (bytes.length) {
        const end = bytes.indexOf("\n".charCodeAt(0));
        heading = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
        await show(heading, new Blob([bytes.subarray(end + 1)]));
      }
      setTrouble(null);
    } catch (error) {
      heading = null;
      reportFailure(error);
      await pause(RETRY_AFTER);
    }
    // A browser has few connections for each server, so a tab in the background gives its own up when it can.
    while (document.hidden && heading?.picture?.phase === "converged") await pause(250);
  }
}

// Edits

const unsent = [];
let sending = false;
/** gpurt's count of edits, once it has carried out the last that this page sent. */
let awaitedCount = 0;

/** Whether this page has made edits that `view` does not reflect yet. */
export function isAwaiting(view) {
  return !connection.trouble && (sending || view.edit_count < awaitedCount);
}

/** One request is under way at a time, which keeps edits in order. None is kept for later, when it would surprise. */
export async function send(edit) {
  connection.lostEdit = Boolean(connection.trouble);
  if (connection.trouble) return connection.onchange();
  unsent.push(edit);
  if (sending) return;
  sending = true;
  connection.onchange();
  try {
    while (unsent.length) {
      const body = JSON.stringify(unsent.splice(0, MOST_EDITS_AT_ONCE));
      const { headers } = await request("edits", { method: "POST", body });
      awaitedCount = Number(headers.get("Edit-Count"));
    }
  } catch (error) {
    reportFailure(error);
  }
  sending = false;
  connection.onchange();
}
