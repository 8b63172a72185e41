import { RowmillError } from "../../../problems/rowmill-error.ts";
import { type BubbleContext, DataApi } from "../../bubble/data-api.ts";
import type { RecordSink } from "./record-sink.ts";

export function bubbleSink(type: string, context: BubbleContext): RecordSink {
  const api = new DataApi(type, context);
  const pathOf = (id: string): string => `/${encodeURIComponent(id)}`;
  return {
    place: api.place,
    async read(id) {
      const { status, response, message } = await api.call("GET", pathOf(id));
      if (response || status === 404) return response;
      throw new RowmillError("bubble_refused", `${message} That is no Thing. Check BUBBLE_BASE_URL.`);
    },
    // PUT would blank the fields that it is not given.
    async write(id, values) {
      const { status, message } = await api.call("PATCH", pathOf(id), values);
      if (status === 204) return "written";
      // A type that is not exposed is a 404 too, and so is a wrong address.
      if (status === 404 && /missing object|does not exist/i.test(message)) return "gone";
      return { refused: status < 300 ? `${message} That is not how the Data API takes a change.` : message };
    },
    close: () => api.close(),
  };
}
