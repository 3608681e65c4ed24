// What the kernel and the browser say to each other. The Python side is view/protocol.py.

export { default as SHARED } from "../../aebano_widgets/view/shared.json";

/** An array as bytes (base64 in an exported page). Integer samples are multiplied by `scale`. */
export interface Packed {
  dtype: "uint8" | "int16" | "float32";
  shape: number[];
  data: DataView | string;
  scale: number;
}

export type Range = [number, number];
/** Patch from 0, feature from 1. */
export type FeatureId = [number, number];
/** Start and end in seconds, low and high in Hz. */
export type Box = [number, number, number, number];
export type Score = "auto" | "npir" | "log_odds";

export interface Choice {
  name: string;
  title: string;
  summary: string;
  unavailable: string | null;
}

export interface Catalog {
  classifier: string;
  description: string;
  labels: string[];
  methods: Choice[];
  perturbations: Choice[];
  most_features: number;
  clips: string[];
  has_model: boolean;
  has_kernel: boolean;
}

export interface PatchSpan {
  index: number;
  columns: Range;
  samples: Range;
}

/** In seconds: how far the view can go, where it opens, and how narrow and wide it can be. */
export interface Axis {
  limits: Range;
  home: Range;
  min_span: number;
  max_span: number;
}

/** What stays the same for one range of one clip, whatever the settings. */
export interface Sheet extends Axis {
  id: string;
  name: string;
  duration_s: number;
  start_s: number;
  step_s: number;
  edges_hz: number[];
  levels: Packed;
  enhanced: Packed | null;
  patches: PatchSpan[];
}

export interface Change {
  p_perturbed: number;
  npir: number;
  npirp: number;
  log_odds_drop: number;
}

export interface Feature extends Change {
  tint: Record<Score, number>;
}

export interface PatchScores {
  index: number;
  k: number;
  p_original: number;
  flags: ("silent" | "quiet" | "saturated" | "improbable" | "padded")[];
  spreads: [number, number][];
  features: Feature[];
  /** The key of its stems; empty if they are too large to send, so that the kernel mixes. */
  part: string;
}

export interface Snapshot {
  request: number;
  sheet: string;
  label: string;
  method: string;
  perturbation: string;
  probabilities: number[];
  feature_map: Packed;
  patches: PatchScores[];
  finished: boolean;
  sentence: string;
  mean_npirp: number;
  notes: string[];
}

export interface Status {
  request: number;
  state: "working" | "ready" | "error" | "closed";
  message: string;
  progress: number;
}

export interface Sound {
  sheet: string;
  sr: number;
  first: number;
  samples: Packed;
}

/** One row per feature. A number in place of the differences is their ratio to the stems. */
export interface Part {
  first: number;
  stems: Packed;
  differences: Packed | number;
}

export interface JointChange extends Change {
  index: number;
  p_original: number;
}

export interface Effect {
  request: number;
  selected: FeatureId[];
  box: Box | null;
  top: number | null;
  patches: JointChange[];
  /** Over those patches. */
  mean: JointChange | null;
  /** For top cells: which they are, and the mean probability with all others perturbed. */
  cells: Packed | null;
  p_kept: number | null;
  column: number;
  levels: Packed | null;
  part: Part | null;
  message: string;
}

export interface Curve {
  name: string;
  deletion: number[];
  insertion: number[];
  area: number;
}

export interface Faithfulness {
  request: number;
  message: string;
  /** The map's, then the controls'. */
  curves: Curve[];
}

export interface Moment {
  time_s: number;
  p: number;
}

export interface Overview {
  label: string;
  peaks: Packed;
  progress: number;
  moments: Moment[];
}

/** Traits that either side may set. */
export interface Controls {
  method: string;
  coi: string | number | null;
  max_features: number;
  perturbation: string | null;
  k: number | Record<string, number> | null;
  clip: number;
  selected: FeatureId[];
  box: Box | null;
  top: number | null;
  view_range: Range | null;
  overlay: "influence" | "features" | "plain";
  opacity: number;
  score: Score;
  picture: "original" | "perturbed" | "enhanced";
  group: string;
  title: string;
}

/** Traits that only the kernel sets. On the wire their names start with an underscore. */
export interface Published {
  catalog: Catalog;
  status: Status;
  sheet: Sheet | null;
  snapshot: Snapshot | null;
  sound: Sound | null;
  effect: Effect | null;
  overview: Overview | null;
  faithfulness: Faithfulness | null;
  /** Takes the place of the sheet's in a Comparison. */
  axis: Axis | null;
}

export type Request =
  | { type: "parts"; keys: string[] }
  | { type: "chunk"; id: string; name: string; size: number; offset: number }
  | { type: "check" }
  | { type: "html"; id: string };

export type Reply =
  { type: "part"; key: string; part: Part } | { type: "reply"; id: string; error: string | null };

/** The part of anywidget's model that the view uses; an exported page has its own. */
export interface Model {
  get(name: string): unknown;
  set(name: string, value: unknown): void;
  save_changes(): void;
  on(event: string, callback: (...args: never[]) => void): void;
  off(event: string, callback: (...args: never[]) => void): void;
  send(content: Request, callbacks?: undefined, buffers?: ArrayBuffer[]): void;
}
