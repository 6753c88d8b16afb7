// Building the page's parts. Text only ever enters as text nodes, so no tag can become markup.

export const $ = (id) => document.getElementById(id);

/** An element from a selector such as "div.card"; children that are null or false are left out. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

/** Fill a node unless it shows this data already, so that it keeps its focus and its pictures. */
export function show(node, data, view) {
  const signature = JSON.stringify(data);
  if (node.signature !== signature) fill(node, view(data));
  node.signature = signature;
}

/** A picture from the first of the addresses that gives one. */
export function pictureView(addresses, properties = {}) {
  const [first, ...others] = addresses;
  const blank = element("span.blank", {}, "No picture");
  if (!first) return blank;
  const image = element("img", { alt: "", draggable: false, ...properties, src: first });
  image.onerror = () => (others.length ? (image.src = others.shift()) : image.replaceWith(blank));
  return image;
}

/** A button that says yes or no. */
export function verdictButton(isYes, title, properties) {
  const [kind, sign] = isYes ? ["yes", "✓"] : ["no", "✕"];
  return element(`button.round.${kind}`, { title, ariaLabel: title, ...properties }, sign);
}

export const percent = (share) => `${Math.round(share * 100)}%`;
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** The form in which names are compared: one case, one Unicode form, single spaces. */
export const fold = (text) => text.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
