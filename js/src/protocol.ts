// What the kernel and the browser say to each other. The Python side is view/protocol.py.

export { default as SHARED } from "../../aebano_widgets/view/shared.json";

/** An array as bytes (base64 in an exported page). Integer samples are multiplied by `scale`. */
export interface Packed {
  dtype: "uint8" | "int8" | "int16" | "float32";
  shape: number[];
  data: DataView | string;
  scale: number;
}

export type Range = [number, number];
/** A whole sound's number, or a patch from 0 and one of its features from 1. */
export type FeatureId = number | [number, number];
/** Start and end in seconds, low and high in Hz. */
export type Box = [number, number, number, number];
export type Score = "auto" | "npir" | "log_odds";

export interface Choice {
  name: string;
  title: string;
  summary: string;
  unavailable: string | null;
}

interface Catalog {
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
interface Axis {
  limits: Range;
  home: Range;
  min_span: number;
  max_span: number;
}

/** What stays the same for one range of one clip, whatever the settings. */
export interface Spectrogram extends Axis {
  id: string;
  name: string;
  duration_s: number;
  /** Whether the axis covers all of the recording. */
  whole: boolean;
  start_s: number;
  step_s: number;
  edges_hz: number[];
  levels: Packed;
  enhanced: Packed | null;
  patches: PatchSpan[];
}

export interface Change {
  p_original: number;
  p_perturbed: number;
  npir: number;
  npirp: number;
  log_odds_drop: number;
}

export interface Sound {
  kind: string;
  share: number;
  p_alone: number;
  /** The key of its stem as a whole, or empty if it is to be mixed from the patches'. */
  part: string;
}

export interface Feature extends Change {
  id: FeatureId;
  box: Box;
  tint: Record<Score, number>;
  sound: Sound | null;
}

export interface PatchScores {
  index: number;
  k: number;
  p_original: number;
  flags: string[];
  spreads: [number, number][];
  /** The key of its stems; empty if they are too large to send, so that the kernel mixes. */
  part: string;
}

export interface Snapshot {
  id: number;
  request: number;
  spectrogram: string;
  /** The controls that it answers. */
  asked: Partial<Controls>;
  label: string;
  rather_than: string | null;
  method: string;
  perturbation: string;
  probabilities: number[];
  /** Whether the features are sounds of the whole range, and not parts of a patch. */
  by_sounds: boolean;
  /** Whether they are only levels of the method's own map. */
  by_levels: boolean;
  feature_map: Packed;
  influence: Packed;
  patches: PatchScores[];
  features: Feature[];
  supporting: FeatureId[];
  opposing: FeatureId[];
  /** Seconds, and the class's score then. */
  curve: Range[];
  finished: boolean;
  sentence: string;
  mean_npirp: number;
  notes: string[];
}

interface Status {
  request: number;
  state: "working" | "ready" | "error" | "closed";
  message: string;
  progress: number;
}

export interface Audio {
  spectrogram: string;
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

interface PatchChange extends Change {
  index: number;
}

export interface Effect {
  snapshot: number;
  selected: FeatureId[];
  box: Box | null;
  top: number | null;
  joint: Change | null;
  patches: PatchChange[];
  /** Every class's score for the whole range, and the snapshot's curve, with those cells perturbed. */
  probabilities: number[];
  curve: Range[];
  /** For top cells: which they are, and the probability with all others perturbed. */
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

export interface Check {
  title: string;
  message: string;
  /** The map's, then the controls'. */
  curves: Curve[];
}

interface Flip {
  request: number;
  selected: FeatureId[];
  message: string;
}

export interface Version {
  amount: number;
  text: string;
  p: number;
  top: string;
  /** Whether the answer is still the original's. */
  holds: boolean;
}

export interface Sweep {
  change: string;
  title: string;
  sentence: string;
  versions: Version[];
}

interface Robustness {
  label: string;
  message: string;
  sweeps: Sweep[];
}

interface Moment {
  time_s: number;
  p: number;
}

interface Overview {
  label: string;
  peaks: Packed;
  progress: number;
  moments: Moment[];
}

/** Traits that either side may set. */
export interface Controls {
  method: string;
  coi: string | number | null;
  rather_than: string | number | null;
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
  /** The snapshot that was on screen when the selection was made. */
  _seen: number | null;
}

/** Traits that only the kernel sets. On the wire their names start with an underscore. */
export interface Published {
  catalog: Catalog;
  status: Status;
  spectrogram: Spectrogram | null;
  snapshot: Snapshot | null;
  audio: Audio | null;
  effect: Effect | null;
  overview: Overview | null;
  checks: Check[] | null;
  flip: Flip | null;
  robustness: Robustness | null;
  /** Takes the place of the spectrogram's in a Comparison. */
  axis: Axis | null;
  /** Rises each time that the Explorer should come into view. */
  reveal: number | null;
}

/** Requests that get a reply. */
export type Call =
  | { type: "ping" | "html" }
  | { type: "chunk"; file: string; name: string; size: number; offset: number }
  | { type: "hear" | "explain"; change: string; amount: number };

export type Request =
  | { type: "parts"; keys: string[] }
  | { type: "check" | "flip" | "robustness" }
  | (Call & { id: string });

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
