import { h } from "../dom";
import { css, influenceColour } from "../draw/colours";
import * as format from "../format";
import type { Change, Feature, Snapshot, Sound } from "../protocol";
import { includes } from "../selection";

const FAINT = 0.05;

export const MEANINGS = {
  p: "The class's probability before and after perturbing.",
  Share:
    "The part of the class's score that is due to this sound. Evidence that two sounds both hold is divided between them.",
  Alone: "The class's probability from this sound, with all others taken out.",
  nPIR: "Influence, from −1 to +1. Positive: perturbing this lowers the class's probability, so it supports the class. It follows ratios, so read it with the two probabilities.",
  nPIRP:
    "Precision, from −1 to +1. Positive: this matters to the chosen class more than to the others. Negative: other classes depend on it more.",
  "Log-odds drop":
    "How far the class's log-odds fall. It still shows a change where the probability is stuck near 1.",
};

/** Name and value of each score. */
export function scoreList(scores: Change & { sound?: Sound | null }): HTMLElement {
  const { sound } = scores;
  const rows: [keyof typeof MEANINGS, string][] = [
    ["p", format.change(scores.p_original, scores.p_perturbed)],
    ["nPIR", format.signed(scores.npir)],
    ["nPIRP", format.signed(scores.npirp)],
  ];
  if (!sound) rows.push(["Log-odds drop", format.signed(scores.log_odds_drop)]);
  else
    rows.splice(
      1,
      0,
      ["Alone", format.probability(sound.p_alone)],
      ["Share", format.signed(sound.share)],
    );
  const pairs = rows.map(([name, value]) =>
    h("div", { title: MEANINGS[name] }, h("dt", {}, name), " ", h("dd", {}, value), " "),
  );
  return h("dl.scores", {}, ...pairs);
}

export function swatch(value: number): HTMLElement {
  const element = h("span.swatch");
  element.style.background = css(influenceColour(value));
  return element;
}

export function verdict({ supporting, opposing }: Snapshot, { id, tint }: Feature): string {
  if (includes(supporting, id)) return "Supports";
  if (includes(opposing, id)) return "Opposes";
  // What is left out of the two sets may still be tinted.
  return Math.abs(tint.auto) < FAINT ? "Neutral for" : tint.auto > 0 ? "Adds to" : "Takes from";
}
