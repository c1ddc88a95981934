// Shortcuts. Everything can also be reached with Tab.
function moveAmongRows(by: number): void {
  const links = [...document.querySelectorAll<HTMLElement>("a[data-row]")];
  const at = links.findIndex((link) => link.closest("tr, li, article")?.contains(document.activeElement));
  links[Math.max(0, at + by)]?.focus();
}

const SHORTCUTS: Readonly<Record<string, () => void>> = {
  j: () => moveAmongRows(1),
  k: () => moveAmongRows(-1),
  x: () => document.activeElement?.closest("tr")?.querySelector<HTMLElement>("[type=checkbox]")?.click(),
  u: () => [...document.querySelectorAll<HTMLElement>(".crumbs a")].at(-1)?.click(),
  "/": () => [...document.querySelectorAll<HTMLElement>("[type=search]")].at(-1)?.focus(),
};

addEventListener("keydown", (event) => {
  const isTyping = (event.target as Element).matches("input:not([type=checkbox]), select, textarea");
  const shortcut = isTyping || event.ctrlKey || event.metaKey || event.altKey ? undefined : SHORTCUTS[event.key];
  if (!shortcut) return;
  event.preventDefault();
  shortcut();
});
