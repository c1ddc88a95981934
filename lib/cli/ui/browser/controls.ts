// The few controls that HTML does not have.
const COPIED_MS = 1500;

async function copy(button: HTMLElement): Promise<void> {
  await navigator.clipboard.writeText(button.closest(".value")?.querySelector("pre")?.textContent ?? "");
  button.textContent = "Copied";
  setTimeout(() => button.replaceChildren("Copy"), COPIED_MS);
}

addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.matches("[data-copies]")) void copy(target);
});

addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.matches("[data-ticks-all]"))) return;
  for (const box of target.form?.querySelectorAll<HTMLInputElement>("tbody [type=checkbox]") ?? []) {
    box.checked = target.checked;
  }
});

// What is confirmed must be what was reviewed, so a change to the form takes the review away.
addEventListener("input", ({ target }) => {
  if (!(target as Element).closest(".fields")) return;
  const review = document.getElementById("review") as HTMLElement;
  review.removeAttribute("src");
  review.replaceChildren((document.getElementById("unreviewed") as HTMLTemplateElement).content.cloneNode(true));
});

// A long pipeline scrolls sideways, and opens at the step that matters.
addEventListener("turbo:load", () => {
  const figure = document.querySelector("figure");
  const step = figure?.querySelector(".bad, .live")?.getBoundingClientRect();
  if (figure && step) figure.scrollLeft += step.left + step.width / 2 - innerWidth / 2;
});
