// What the GPUs and the engine were doing during a run.

/** @type {(Definition & {field: string, max?: number})[]} */
const gpuReadings = [
  { field: "utilization_pct", label: "GPU utilisation, %", unit: whole, max: 100, meaning: "The share of time in which the card ran any kernel." },
  { field: "memory_used_mib", label: "GPU memory, MiB", unit: whole, meaning: "Memory in use on the card, by any program." },
  { field: "power_w", label: "GPU power, W", unit: whole, meaning: "The card's power draw." },
  { field: "temperature_c", label: "GPU temperature, °C", unit: whole, meaning: "The temperature of the card's core." },
  { field: "sm_clock_mhz", label: "GPU clock, MHz", unit: whole, meaning: "The clock of the card's cores, which falls when it is throttled." },
];

/**
 * A reading that failed leaves no sample, so a long silence is a gap.
 * @param {RunSample[]} samples
 * @param {(sample: RunSample) => {y: number | null | undefined, note?: string}} read
 * @returns {ChartPoint[]}
 */
function readingPoints(samples, read) {
  const longestPauseMS = 5000; // readings are 2 s apart
  return samples.flatMap((sample, i) => {
    const { y, note } = read(sample);
    const before = samples[i - 1]?.at_ms ?? sample.at_ms;
    const point = { x: sample.at_ms / 1000, y: y ?? null, note };
    return sample.at_ms - before > longestPauseMS ? [{ x: (before + sample.at_ms) / 2000, y: null, note: "No reading." }, point] : [point];
  });
}

/** @param {Run} run */
function readingSections(run) {
  const samples = run.samples ?? [];
  const cards = [...new Set(samples.flatMap((sample) => (sample.gpus ?? []).map((gpu) => gpu.index)))];
  /** @param {string} label @param {string} field @returns {ChartSeries} */
  const engineSeries = (label, field) => ({ label, points: readingPoints(samples, (sample) => ({ y: sample.engine?.[field] })) });
  /** @type {(Definition & {field: string, max?: number, series: ChartSeries[]})[]} */
  const readings = [
    { field: "queue", label: "Engine requests", unit: whole, meaning: "Requests running and waiting, by the engine's own metrics.", series: [engineSeries("running", "running"), engineSeries("waiting", "waiting")] },
    { field: "kv_use", label: "KV cache in use", unit: percent, max: 1, meaning: "The share of the KV cache in use, by the engine's own metrics.", series: [engineSeries("KV cache", "kv_use")] },
    ...gpuReadings.map((reading) => ({
      ...reading,
      series: cards.map((index) => ({
        label: `GPU ${index}`,
        points: readingPoints(samples, (sample) => {
          const gpu = sample.gpus?.find((one) => one.index === index);
          return { y: gpu?.[reading.field], note: gpu?.throttled?.length ? `held down by ${words(gpu.throttled.join(" and "))}` : undefined };
        }),
      })),
    })),
  ];
  const drawn = readings.flatMap(({ field, label, unit, meaning, max, series }) => {
    const taken = Math.max(0, ...series.map((one) => one.points.filter((point) => point.y !== null).length));
    return taken === 0 ? [] : [runCard(run, field, { title: explained(label, meaning), about: plural(taken, "reading") },
      chart({ label, height: 160, x: { label: "Time into the run", unit: (seconds) => runLength(1000 * seconds), integer: true }, y: { label, unit, max, integer: unit === whole }, series }))];
  });
  return drawn.length > 0 && h("div", { class: "grid run-readings" }, drawn);
}
