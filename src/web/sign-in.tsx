import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, call, storeKey } from "./api.ts";
import { Field } from "./shared/fields.tsx";
import { Notice } from "./shared/parts.tsx";
import { useAction } from "./shared/use-action.ts";
import { useTitle } from "./shared/use-title.ts";

export function SignIn(): VNode {
  const [typed, setTyped] = useState("");
  const action = useAction();
  useTitle("Sign in");

  async function signIn(): Promise<void> {
    const key = typed.trim();
    const wrong = new Error("That is not this server's key.");
    if (!/^[!-~]+$/.test(key)) throw wrong;
    await call("GET", "server", undefined, key).catch((error: unknown) => {
      throw error instanceof ApiError && error.code === "unauthorized" ? wrong : error;
    });
    storeKey(key);
  }

  return (
    <main class="sign-in">
      <h1 class="brand">rowmill</h1>
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          action.run(signIn);
        }}
      >
        <Field
          label="API key"
          hint="It is ROWMILL_API_KEY, or else in the link that rowmill serve printed."
          control={(ids) => (
            <input
              {...ids}
              type="password"
              autocomplete="current-password"
              required
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
          )}
        />
        <Notice tone="bad" text={action.error} />
        <button type="submit" class="primary" disabled={action.isBusy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
