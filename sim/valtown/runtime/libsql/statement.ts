// Reads as much of a statement as libSQL's server does before it runs one.

export type Parsed = {
  sql: string;
  /** The tokens in upper case, with no comments. */
  words: string[];
  /** The keyword that says what the statement does, even after a WITH clause. */
  verb: string;
  /** The name of each parameter, in SQLite's order. A plain ? has none. */
  parameters: (string | undefined)[];
};

const TOKEN = /--.*|\/\*[^]*?(?:\*\/|$)|(?:'[^']*')+|(?:"[^"]*")+|`[^`]*`|\[[^\]]*\]|\?\d*|[:@$]?[\w\x80-\uffff][\w$\x80-\uffff]*|\S/g;
const VERBS = ["SELECT", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE"];

function describe(sql: string, tokens: string[]): Parsed {
  const words = tokens.map((token) => token.toUpperCase()), parameters: Parsed["parameters"] = [];
  for (const token of tokens) {
    if (token === "?") parameters.push(undefined);
    else if (token[0] === "?") parameters[Number(token.slice(1)) - 1] = token;
    else if (/^[:@$]./.test(token) && !parameters.includes(token)) parameters.push(token);
  }
  let depth = 0;
  const isVerb = (word: string) => (depth += word === "(" ? 1 : word === ")" ? -1 : 0) === 0 && VERBS.includes(word);
  return { sql, words, verb: words[0] === "WITH" && words.find(isVerb) || words[0], parameters };
}

/** The body of a trigger holds semicolons of its own, up to "; END". */
const inTrigger = (tokens: string[]) =>
  /^CREATE (TEMP |TEMPORARY )?TRIGGER /i.test(tokens.slice(0, 4).join(" ")) && tokens.slice(-2).join("").toUpperCase() !== ";END";

function split(script: string): Parsed[] {
  const statements: Parsed[] = [];
  let tokens: string[] = [], start = 0;
  function end(at: number) {
    if (tokens.length > 0) statements.push(describe(script.slice(start, at), tokens));
    [tokens, start] = [[], at + 1];
  }
  for (const { 0: token, index } of script.matchAll(TOKEN)) {
    if (token === ";" && !inTrigger(tokens)) end(index);
    else if (!/^(--|\/\*)/.test(token)) tokens.push(token);
  }
  end(script.length);
  return statements;
}

const known = new Map<string, Parsed[]>();

/** Returns the statements of a text. */
export function parse(script: string): Parsed[] {
  // A val that writes values into its SQL has no end of different texts.
  if (known.size > 1000) known.clear();
  if (!known.has(script)) known.set(script, split(script));
  return known.get(script)!;
}
