import type { VNode } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { ServerView } from "../server/api/row-replies.ts";
import { type ApiError, call, signIns, signOut, storedKey, storeKey } from "./api.ts";
import { JobList } from "./job/job-list.tsx";
import { JobPage } from "./job/job-page.tsx";
import { Notice } from "./shared/parts.tsx";
import { Server } from "./shared/server.ts";
import { useLoaded } from "./shared/use-loaded.ts";
import { SignIn } from "./sign-in.tsx";
import { NewJob } from "./source/new-job.tsx";

/** A sign-in link's key is taken out of the address at once, so that it is not copied or bookmarked. */
async function takeKeyFromLink(): Promise<string> {
  const [, key] = /^#key=([!-~]+)$/.exec(location.hash) ?? [];
  if (!key) return "";
  history.replaceState(null, "", "#/");
  // A wrong one must not take the place of one that works.
  const fault = await call("GET", "server", undefined, key).then(
    () => "",
    ({ code }: ApiError) => code,
  );
  if (fault === "unauthorized") return "The key in that link is not this server's.";
  storeKey(key);
  return "";
}

export function App(): VNode | null {
  const [place, setPlace] = useState<{ hash: string; refusal: string }>();
  useEffect(() => {
    async function update(): Promise<void> {
      const refusal = await takeKeyFromLink();
      setPlace({ hash: location.hash, refusal });
    }
    addEventListener("hashchange", update);
    signIns.addEventListener("change", update);
    update();
  }, []);
  if (!place) return null;
  return (
    <>
      <Notice tone="warn" text={place.refusal} />
      {storedKey() === null ? <SignIn /> : <SignedIn hash={place.hash} />}
    </>
  );
}

function SignedIn({ hash }: { hash: string }): VNode {
  const server = useLoaded(() => call<ServerView>("GET", "server"), []).value;
  const [path = "", query = ""] = hash.split("?");
  const [, section, id, view = ""] = path.split("/");
  return (
    <Server.Provider value={server}>
      <Masthead />
      {section === "new" ? (
        <NewJob />
      ) : section === "jobs" && id && /^[\w~][\w.-]*$/.test(id) ? (
        <JobPage key={id} id={id} view={view} query={new URLSearchParams(query)} />
      ) : (
        <JobList />
      )}
    </Server.Provider>
  );
}

function Masthead(): VNode {
  const server = useContext(Server);
  return (
    <header class="masthead">
      <nav class="page-width" aria-label="Main">
        <a class="brand" href="#/">
          rowmill
        </a>
        {server?.simulated && (
          <span class="tag" title="The providers are simulated, so nothing is spent.">
            Simulator
          </span>
        )}
        <span class="spacer" />
        <a class="wide-only" href="#/">
          Jobs
        </a>
        <a href="#/new">New job</a>
        <button type="button" class="plain" onClick={signOut}>
          Sign out
        </button>
      </nav>
    </header>
  );
}
