/** Declared by dashboard.go, from internal/report/figure.go. */
declare const reportFigures: { field: string; label: string; unit: UnitName; meaning: string; needs: string }[];
