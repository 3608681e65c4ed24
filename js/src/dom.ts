import type { Key, State, Store } from "./store";

type Child = Node | string | null | false | undefined;
type Attributes = Record<string, string | number | boolean | ((event: never) => void)>;

/** An element from "tag.class.class". Strings become text nodes, so users' text stays text. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  spec: Tag | `${Tag}.${string}`,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag as Tag);
  for (const name of classes) element.classList.add(`aw-${name}`);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value as EventListener);
    else if (name.startsWith("aria-")) element.setAttribute(name, String(value));
    else if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/** Replace the children. Focus returns to the child with the same `data-key`. */
export function fill(element: Element, ...children: Child[]): void {
  const key = element.querySelector<HTMLElement>(":focus")?.dataset.key;
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
  if (key === undefined) return;
  const keyed = [...element.querySelectorAll<HTMLElement>("[data-key]")];
  keyed.find((child) => child.dataset.key === key)?.focus({ preventScroll: true });
}

export function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: Child[]
) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}

const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  previous: "M10 3.5L5.5 8l4.5 4.5",
  next: "M6 3.5L10.5 8 6 12.5",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  fit: "M2.5 4v8M13.5 4v8M5 8h6",
};

export function icon(name: keyof typeof ICONS): SVGElement {
  const attributes = {
    viewBox: "0 0 16 16",
    "aria-hidden": "true",
    class: `aw-icon aw-icon-${name}`,
  };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

export function button(text: string, click: (event: MouseEvent) => void, title = "") {
  return h("button.button", { type: "button", click, title: title || false }, text);
}

export function iconButton(name: keyof typeof ICONS, label: string, click: () => void) {
  const attributes = { type: "button", click, title: label, "aria-label": label };
  return h("button.button.square", attributes, icon(name));
}

export function press(element: Element, pressed: boolean): void {
  element.setAttribute("aria-pressed", String(pressed));
}

export function group(label: string, ...children: Child[]): HTMLElement {
  return h("div.segments", { role: "group", "aria-label": label }, ...children);
}

/** A row of buttons, one for each value of a key of the state. */
export function segments<K extends Key>(
  store: Store,
  key: K,
  label: string,
  options: [value: State[K], text: string, title: string][],
  choose: (value: State[K]) => void,
): HTMLElement {
  const buttons = options.map(([value, text, title]) => button(text, () => choose(value), title));
  store.watch([key], (state) => {
    for (const [i, [value]] of options.entries()) press(buttons[i], state[key] === value);
  });
  return group(label, ...buttons);
}

export function field(label: string, control: HTMLElement, ...after: Child[]): HTMLElement {
  const input = control.querySelector("input") ?? control;
  input.setAttribute("aria-label", label);
  const caption = h("span.caption", { "aria-hidden": true, click: () => input.focus() }, label);
  return h("div.field", {}, caption, h("div.control", {}, control, ...after));
}

/** A button that opens a panel. A press of a button in it, or anywhere outside, closes it. */
export function menu(label: string, store: Store, ...children: Child[]): HTMLElement {
  const summary = h("summary.button", {}, label);
  const element = h("details.menu", {}, summary, h("div.options", {}, ...children));
  const close = (event: Event) => {
    if (!element.open) return;
    element.open = false;
    summary.focus();
    event.stopPropagation();
  };
  element.addEventListener("keydown", (event) => event.key === "Escape" && close(event));
  element.addEventListener(
    "click",
    (event) => event.target instanceof HTMLButtonElement && close(event),
  );
  const leave = (event: Event) => {
    element.open &&= event.composedPath().includes(element);
  };
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, leave, { capture: true, signal: store.signal });
  }
  return element;
}

export function download(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Follow a drag that began with `down` until the pointer is released. */
export function drag(
  down: PointerEvent,
  move: (event: PointerEvent) => void,
  end: (event: PointerEvent) => void = () => {},
): void {
  const target = down.currentTarget as HTMLElement;
  const done = new AbortController();
  const finish = (event: PointerEvent) => {
    done.abort();
    end(event);
  };
  if (down.isTrusted) target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", move, done);
  target.addEventListener("pointerup", finish, done);
  target.addEventListener("pointercancel", finish, done);
}

export function uniqueId(): string {
  return `aw-${Math.random().toString(36).slice(2)}`;
}
