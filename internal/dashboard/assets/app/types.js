// What the admin API answers, as far as the live views read it. docs/metrics.md defines the fields.

/** @typedef {{version: string, base_url: string, simulated: boolean}} ServerStatus */
