// Colours one line of OpenCL C or of machine code.
"use strict";

const KEYWORDS =
  "(?:__)?(?:kernel|global|local|constant|private)|const|restrict|volatile|if|else|for|while|do|return|" +
  "break|continue|switch|case|default|struct|typedef|static|inline|void|bool|size_t|unsigned|" +
  "(?:u?(?:char|short|int|long)|float|double|half)\\d*";
const TOKENS = new RegExp(
  `(?<comment>//.*|/\\*.*?(?:\\*/|$)|#\\s.*)|(?<keyword>#\\w+|\\b(?:${KEYWORDS})\\b)|(?<literal>"[^"]*"|\\b\\d[\\w.]*)`,
  "g",
);

function highlighted(text) {
  const pieces = [];
  let done = 0;
  for (const found of text.matchAll(TOKENS)) {
    const kind = Object.keys(found.groups).find(name => found.groups[name]);
    pieces.push(text.slice(done, found.index), html(`span.${kind}`, found[0]));
    done = found.index + found[0].length;
  }
  return html("code", pieces, text.slice(done));
}

function machineCode(text) {
  const [mnemonic] = text.split(" ", 1);
  return html("code", html("span.mnemonic", mnemonic), text.slice(mnemonic.length));
}
