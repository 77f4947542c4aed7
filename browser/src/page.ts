/** What the pages do with the document. Users' text only ever enters it as text nodes. */
import { capitalised } from "./wording.ts";

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id)!;
}

/** Leaves unchanged text alone, which spares the browser laying it out again. */
export function write(target: HTMLElement, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

/** Scrolls so that a control stays under the pointer when `redraw` resizes what is above it. */
export function keepingInPlace(control: HTMLElement, redraw: () => void): void {
  const { top } = control.getBoundingClientRect();
  redraw();
  if (control.isConnected) scrollBy(0, control.getBoundingClientRect().top - top);
}

/** A mark on a track, between two shares of its width. */
export function mark(className: string, from: number, to = from): HTMLElement {
  const made = element("span", { className });
  made.style.left = `${from * 100}%`;
  if (to !== from) made.style.width = `${(to - from) * 100}%`;
  return made;
}

export function track(...marks: HTMLElement[]): HTMLElement {
  return element("span", { className: "track", ariaHidden: "true" }, ...marks);
}

/** Adds a card for each of the study's blocks. `action` makes a control for its heading. */
export function showBlocks<View extends { block: string; node: HTMLElement }>(
  views: View[],
  action?: (block: string, members: View[]) => HTMLElement,
): void {
  const blocks = new Set(views.map((view) => view.block));
  for (const block of blocks) {
    const members = views.filter((view) => view.block === block);
    const title = element("h2", {}, blocks.size > 1 ? capitalised(block.replaceAll("_", " ")) : "Features");
    const head = element("header", {}, title, action && blocks.size > 1 ? action(block, members) : "");
    const body = element("div", { className: "members" }, ...members.map((view) => view.node));
    byId("blocks").append(element("section", { className: "card" }, head, body));
  }
}

let pending: ReturnType<typeof setTimeout> | undefined;

/** Tells screen readers, once the changes pause, so that dragging a slider does not flood them. */
export function announce(text: string): void {
  clearTimeout(pending);
  pending = setTimeout(() => (byId("spoken").textContent = text), 300);
}

/** Reveals the page once `draw` has filled it in, or says why it could not. */
export async function open<Result>(draw: () => Promise<Result>): Promise<Result> {
  try {
    const result = await draw();
    // A link to #answer would overwrite the description that the explorer keeps there.
    for (const link of document.querySelectorAll<HTMLElement>("#skip, #glance")) {
      link.onclick = () => byId("answer").focus();
    }
    byId("loading").hidden = true;
    byId("tool").hidden = false;
    return result;
  } catch (error) {
    byId("loading").className = "notice bad";
    byId("loading").textContent = `This page cannot run. ${error}`;
    throw error;
  }
}
