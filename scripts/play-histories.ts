// Plays many random histories: `npm run histories -- COUNT FIRST_SEED`.
import { NOTHING_MET, playHistory } from "../test/engine/history.ts";

const [count = 10_000, first = 1] = process.argv.slice(2).map(Number);
const total = { histories: 0, ...NOTHING_MET, broken: 0 };
for (let seed = first; seed < first + count; seed++) {
  try {
    const met = await playHistory(seed);
    for (const name of Object.keys(met) as (keyof typeof met)[]) total[name] += met[name];
  } catch (error) {
    total.broken++;
    const { message, cause } = error as Error;
    console.error(`${message}\n${cause instanceof Error ? cause.stack?.split("\n").slice(0, 4).join("\n") : cause}\n`);
  }
  if (++total.histories % 500 === 0 || total.histories === count) console.log(JSON.stringify(total));
}
process.exitCode = total.broken > 0 ? 1 : 0;
