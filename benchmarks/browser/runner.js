// Calls the functions that engines.py asks for, and posts their results. The same in every engine.

const origin = globalThis.location?.origin ?? process.argv[2];

/** The bytes that Python has put in `Engine.files`. */
globalThis.fetchFile = async (name) => {
  const response = await fetch(`${origin}/files/${name}`);
  return new Uint8Array(await response.arrayBuffer());
};

async function answer({ script, name, values }) {
  try {
    const functions = await import(new URL(`../../${script}`, import.meta.url));
    return { result: (await functions[name](...values)) ?? null };
  } catch (error) {
    return { error: `${error.name}: ${error.message}\n${error.stack}` };
  }
}

async function serve() {
  for (let outcome = {}; ; ) {
    const response = await fetch(`${origin}/next`, {
      method: "POST",
      body: JSON.stringify(outcome),
    });
    outcome = response.status === 200 ? await answer(await response.json()) : {};
  }
}

serve();
