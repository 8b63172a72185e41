/** For a process that moves gigabytes. These hold for the whole process, so the library leaves them to its host. */
export function tuneV8(): void {
  const { getHeapSpaceStatistics, setFlagsFromString } = process.getBuiltinModule("node:v8");
  // undici's HTTP parser is WebAssembly that hardly runs, and optimising it would take a third of a second of CPU.
  setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");
  // A download's spent buffers count against the heap's limit. Our heap is so small that they would set off a full
  // collection ten times a second, though the next young one frees them.
  setFlagsFromString("--heap-growing-percent=240");
  // Node 24 lets the young generation grow to four times Node 20's, which gains us no time. Its limit cannot be set once
  // the process runs, but its growth can be stopped.
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    setFlagsFromString(`--semi-space-growth-factor=${(young?.space_size ?? 0) > 16 * 2 ** 20 ? 1 : 2}`);
  }).observe({ type: "gc" });
}
