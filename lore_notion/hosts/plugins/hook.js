import { execFile } from "node:child_process";

// What the hook printed. A hook that fails gives "", so that it never stops the assistant.
function hook(name, event, warn) {
  return new Promise((resolve) => {
    const words = [...LORE.slice(1), "hooks", name, ...OPTIONS];
    const child = execFile(LORE[0], words, { timeout: 10000 }, (error, output) => {
      const failure = error?.message ?? output.match(/^\{"systemMessage": "(.*)"\}/)?.[1];
      if (failure && !(SHARED && error?.code === "ENOENT")) warn(`Lore: ${failure}`);
      resolve(failure ? "" : output);
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(event));
  });
}
