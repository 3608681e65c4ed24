import { h } from "../dom";
import { css, influenceColour } from "../draw/colours";
import * as format from "../format";
import { type Change, type PatchScores, SHARED } from "../protocol";

export const MEANINGS = {
  p: "The class's probability before and after perturbing.",
  nPIR: "Influence, from −1 to +1. Positive: perturbing this lowers the class's probability, so it supports the class. It follows ratios, so read it with the two probabilities.",
  nPIRP:
    "Precision, from −1 to +1. Positive: this matters to the chosen class more than to the others. Negative: other classes depend on it more.",
  "Log-odds drop":
    "How far the class's log-odds fall. It still shows a change where the probability is stuck near 1.",
};

/** Name and value of each score. A saturated patch leads with log-odds, as nPIR is blind there. */
export function scoreList(before: number, scores: Change, patch?: PatchScores): HTMLElement {
  const saturated = patch?.flags.includes("saturated");
  const drop = ["Log-odds drop", format.signed(scores.log_odds_drop)] as const;
  const relative = [
    ["nPIR", format.signed(scores.npir)],
    ["nPIRP", format.signed(scores.npirp)],
  ] as const;
  const rows = [
    ["p", format.change(before, scores.p_perturbed)] as const,
    ...(saturated ? [drop, ...relative] : [...relative, drop]),
  ];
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

export function verdict(value: number): string {
  return Math.abs(value) < SHARED.neutral_below
    ? "Neutral for"
    : value > 0
      ? "Supports"
      : "Opposes";
}
