export const Lore = async ({ client, directory }) => {
  const sessions = new Map();
  const subagents = new Set();
  const session = (id) => sessions.get(id) ?? sessions.set(id, { sent: new Set() }).get(id);
  const warn = (message) => client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  const send = (name, id, more) => hook(name, { session_id: id, cwd: directory, turns: [], ...more }, warn);
  const isTyped = (part) => part.type === "text" && !part.synthetic;

  // OpenCode keeps its sessions in a database, so the hook is given the new turns.
  async function newTurns(id) {
    if (subagents.has(id)) return [];
    const { data } = await client.session.messages({ path: { id } }).catch(() => ({}));
    const turns = [];
    for (const { info, parts } of data ?? []) {
      for (const part of info.summary === true ? [] : parts) {
        const result = part.state?.output ?? part.state?.error;
        if (session(id).sent.has(part.id) || !(isTyped(part) || result !== undefined)) continue;
        session(id).sent.add(part.id);
        const text = isTyped(part) ? part.text : `${part.tool} ${JSON.stringify(part.state.input)}\n${result}`;
        turns.push({ id: part.id, role: isTyped(part) ? info.role : "tool", text });
      }
    }
    return turns;
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const prompt = parts.filter(isTyped).map((part) => part.text).join("\n");
      const text = await send("wakeup", sessionID, { prompt, id: message.id });
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}lore`; // parts are sorted by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      const turns = await newTurns(sessionID);
      session(sessionID).recovered = await send("wakeup", sessionID, { source: "compact", turns });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessions.get(sessionID)?.recovered;
      if (text) system.push(text);
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      const id = properties?.sessionID;
      if (type !== "session.idle" || subagents.has(id)) return;
      session(id).saving = newTurns(id).then((turns) => send("autosave", id, { turns }));
    },
    dispose: async () => {
      for (const [id, { saving }] of sessions) if (await saving) await send("session-end", id);
    },
  };
};
