import { withListedChoices } from "../answers/listed-choices.ts";
import { type Asked, extrasOf } from "./extras.ts";
import { type Ask, type Task, TOKENS_PER_INPUT_IMAGE, tokensIn } from "./row.ts";

/** Adds up the messages of a request. The prompt is the text of the last one from the user. */
export class Conversation {
  #prompt = "";
  #system = "";
  #characters = 0;
  images = 0;

  add(role: unknown, text: string): void {
    this.#characters += text.length;
    if (role === "user") this.#prompt = text;
    else if (role === "system" || role === "developer") this.#system += text;
  }

  /** `textOf` checks one part, and gives its text, or nothing if it is an image or a file. */
  addParts(role: unknown, parts: unknown[], textOf: (part: unknown) => string | undefined): void {
    const texts = parts.map(textOf).filter((text) => text !== undefined);
    this.images += parts.length - texts.length;
    this.add(role, texts.join("\n"));
  }

  ask(task: Task, asked: Asked = {}): Ask {
    if (task.kind === "text" && task.schemaJson) task.schemaJson = withListedChoices(task.schemaJson, this.#system);
    task.extras = extrasOf(this.#prompt, asked);
    return {
      prompt: this.#prompt,
      inputTokens: tokensIn(this.#characters) + this.images * TOKENS_PER_INPUT_IMAGE + task.extras.addedTokens,
      task,
    };
  }
}
