import { SHARED } from "../protocol";

type Rgb = [number, number, number];

const [OPPOSES, NEUTRAL, SUPPORTS] = Object.values(SHARED.colours) as Rgb[];
const WHITE: Rgb = [255, 255, 255];
export const NIGHT: Rgb = [13, 15, 20];

const FEATURES: Rgb[] = [
  [68, 119, 221],
  [238, 170, 51],
  [170, 85, 204],
  [68, 187, 221],
  [238, 102, 136],
  [153, 187, 68],
  [136, 119, 238],
  [187, 136, 102],
  [102, 204, 170],
  [221, 204, 102],
];
const GLOW: Rgb[] = [
  NIGHT,
  [62, 22, 108],
  [150, 44, 124],
  [232, 88, 96],
  [252, 170, 112],
  [252, 248, 196],
];

function blend(a: Rgb, b: Rgb, share: number): Rgb {
  return a.map((value, i) => value + (b[i] - value) * share) as Rgb;
}

export function css(colour: Rgb, alpha = 1): string {
  return `rgb(${colour.map(Math.round).join(" ")} / ${alpha})`;
}

/** The colour at `share`, from 0 to 1, along evenly spaced stops. */
function along(stops: Rgb[], share: number): Rgb {
  const place = share * (stops.length - 1);
  const below = Math.min(Math.floor(place), stops.length - 2);
  return blend(stops[below], stops[below + 1], place - below);
}

export function influenceColour(value: number): Rgb {
  return blend(NEUTRAL, value < 0 ? OPPOSES : SUPPORTS, Math.sqrt(Math.abs(value)));
}

export function featureColour(id: number): Rgb {
  return FEATURES[(id - 1) % FEATURES.length];
}

/** Pixels for levels 0 to 255, as little-endian RGBA words. */
function ramp(colour: (share: number) => Rgb): Uint32Array {
  return Uint32Array.from({ length: 256 }, (_, level) => {
    const [red, green, blue] = colour(level / 255);
    return (255 << 24) | (blue << 16) | (green << 8) | red;
  });
}

export const PLAIN_RAMP = ramp((share) => along(GLOW, share));
const tinted = new Map<string, Uint32Array>();

/** Grey levels with a hue laid over them. Brightness still follows the level, so the sound shows. */
export function tintedRamp(hue: Rgb, strength: number): Uint32Array {
  const steps = Math.round(strength * 48);
  const key = `${hue} ${steps}`;
  const stops = [blend(NIGHT, hue, 0.42), hue, blend(hue, WHITE, 0.68)];
  const made =
    tinted.get(key) ??
    ramp((share) =>
      blend(blend(NIGHT, WHITE, 0.94 * share ** 1.3), along(stops, share), steps / 48),
    );
  tinted.set(key, made);
  return made;
}

/** A ramp for each influence from -127 to 127, at that index plus 127. */
export function influenceRamps(opacity: number): Uint32Array[] {
  return Array.from({ length: 255 }, (_, i) =>
    tintedRamp(i < 127 ? OPPOSES : SUPPORTS, opacity * Math.abs(i / 127 - 1) ** 0.7),
  );
}

/** The colours of the key, evenly spaced from opposing to supporting. */
export const KEY = [-1, -0.4, 0, 0, 0.4, 1].map((value) => css(influenceColour(value)));
