/** Declared by dashboard.go, from internal/report/figure.go. */
declare const reportFigures: { field: string; label: string; unit: UnitName; meaning: string; needs: string }[];
/** Declared there too, from internal/analysis/explain/lost.go. */
declare const causes: { name: string; kind: "cache" | "delay" | "failure"; label: string }[];
