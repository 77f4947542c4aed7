// Bundles each page into roadproof/pages/static. With --check, fails if those files are out of date.
import { readFile } from "node:fs/promises";
import { build } from "esbuild";

const check = process.argv.includes("--check");
const { outputFiles = [] } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: ["src/explorer.ts", "src/manoeuvres.ts", "src/what-if.ts"],
  outdir: "../roadproof/pages/static",
  bundle: true,
  // Browsers refuse modules from file://.
  format: "iife",
  globalName: "roadproof",
  target: "es2022",
  minify: true,
  banner: { js: "// Generated from browser/src by `npm run build`. Do not edit." },
  write: !check,
});

for (const { path, text } of outputFiles) {
  if (text !== (await readFile(path, "utf8"))) {
    console.error(`${path} is out of date: run \`npm run build\` in browser/ and commit it.`);
    process.exitCode = 1;
  }
}
