// Posts forms without leaving the page, and gives lists their keys. Every page works without it.

const items = () => [...document.querySelectorAll("[data-item]")];
const boxes = () => [...document.querySelectorAll("input[form=several]")];
let isPosting = false;

function show(page, address, place) {
  const isSamePage = address.pathname === location.pathname;
  const typed = [...document.querySelectorAll("[data-item] :is(textarea, [name=reason])")]
    .filter((field) => field.value !== field.defaultValue);
  for (const part of ["header nav", "main"]) {
    document.querySelector(part).replaceWith(page.querySelector(part));
  }
  for (const { form, name, value } of isSamePage ? typed : []) {
    const action = CSS.escape(form.getAttribute("action"));
    const field = document.querySelector(`form[action="${action}"] [name=${name}]`);
    if (field) field.value = value;
  }
  document.title = page.title;
  address.searchParams.delete("message");
  history[isSamePage ? "replaceState" : "pushState"](null, "", address);
  if (!isSamePage) scrollTo(0, 0);
  const next = isSamePage && place >= 0 && (items()[place] ?? items().at(-1));
  (next || document.querySelector("main")).focus({ preventScroll: !next });
}

function complain(text) {
  const banner = Object.assign(document.createElement("p"), { textContent: text, role: "alert" });
  banner.className = "banner outcome bad";
  document.querySelector(".outcome")?.remove();
  document.querySelector("main").prepend(banner);
}

async function load(address, request, place) {
  const answer = await fetch(address, request);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (answer.ok) show(page, new URL(answer.url), place);
  else complain((page.querySelector("[role=alert]") ?? page.body).textContent);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (isPosting) return;
  isPosting = true;
  document.body.ariaBusy = "true";
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const item = (form.id === "several" ? boxes().find((box) => box.checked) : form)?.closest("[data-item]");
  try {
    await load(form.action, { method: "POST", body }, items().indexOf(item));
  } catch {
    complain("The daemon did not answer, so this may not have been done. Load the page again.");
  }
  isPosting = false;
  document.body.ariaBusy = null;
});

// The second click of a double click would land on the item that has moved up.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-all]")) for (const box of boxes()) box.checked = target.checked;
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const item = event.target.closest("[data-item]");
  const step = { j: 1, k: -1 }[event.key];
  const choice = { a: "approve", r: "reject" }[event.key];
  if (step) items()[Math.max(0, items().indexOf(item) + step)]?.focus();
  if (event.key === "x") item?.querySelector("input[form=several]")?.click();
  if (choice && !event.repeat) {
    const within = boxes().some((box) => box.checked) ? document.querySelector("#several") : item;
    within?.querySelector(`button[value=${choice}]`)?.click();
  }
});

for (const box of document.querySelectorAll(".scrolled")) box.scrollLeft = (box.scrollWidth - box.clientWidth) / 2;

addEventListener("popstate", () => location.hash || location.reload());

setInterval(() => {
  if (document.querySelector("[data-reload]")) load(location.href).catch(() => {});
}, 4000);
