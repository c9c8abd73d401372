/** A database's URL may hold a password, which must reach no file, log or command line. */

export function withoutPassword(url: string): string {
  const parsed = new URL(url);
  parsed.password = "";
  for (const name of ["password", "sslpassword"]) {
    if (parsed.searchParams.has(name)) parsed.searchParams.delete(name);
  }
  return parsed.href;
}

export function passwordOf(url: string): string | null {
  const { password, searchParams } = new URL(url);
  return searchParams.get("password") ?? (decodeURIComponent(password) || null);
}
