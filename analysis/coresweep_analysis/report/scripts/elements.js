// Small parts of the page. Text is only ever added as text, so a name can't become markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick, more) =>
  element("button", { type: "button", onclick, ...more }, text);
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const range = (length) => Array.from({ length }, (_, n) => n);

// A placement has no spaces, so a line may also end after a + or a |.
const breakable = (text) => text.split(/(?<=[+|])/).flatMap((part) => [part, element("wbr", {})]);

// Twelve digits are more than the tables have, and hide the dust that adding floats leaves.
const exact = (value) => String(Number(value.toPrecision(12)));

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}
