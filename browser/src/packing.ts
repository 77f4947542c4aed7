/** The inverse of `packed` in roadproof/pages/packing.py. */
export function unpack(text: string): Promise<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const inflated = new Response(bytes).body!.pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).arrayBuffer();
}
