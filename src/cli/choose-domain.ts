import { existsSync, realpathSync } from "node:fs";
import { excerpt } from "../config/blame.js";
import { domainOf, domainsOf } from "../config/storage-settings.js";
import { InputError } from "../core/errors.js";
import type { Domain } from "../core/inodes/domain.js";
import { domainsHolding } from "../inodes/index.js";
import { currentConfig } from "../shell/project.js";
import { didYouMean } from "../system/suggest.js";

export interface DomainChoice {
  domain?: string;
  path?: string;
  margin?: number;
}

/** The named domain, the innermost one that holds the path, or the only one there is. */
export async function chooseDomain(choice: DomainChoice): Promise<Domain> {
  const domain = await findDomain(choice);
  return { ...domain, marginInodes: choice.margin ?? domain.marginInodes };
}

async function findDomain({ domain: name, path }: DomainChoice): Promise<Domain> {
  const { files } = await currentConfig();
  if (path !== undefined) return domainAt(path, domainsOf(files, process.env));
  const names = [...new Set(files.flatMap((file) => [...file.domains.keys()]))];
  const wanted = name ?? (names.length === 1 ? names[0] : undefined);
  const [domain] = domainsOf(files, process.env, (candidate) => candidate === wanted);
  if (domain !== undefined) return domain;
  const choices =
    names.length === 0
      ? "give --path DIR, or declare [domains.NAME] in snug.toml"
      : `give --domain ${names.join(" or ")}`;
  if (name === undefined) throw new InputError(`which domain? ${choices}`);
  throw new InputError(`there is no domain ${excerpt(name)}; ${didYouMean(name, names, choices)}`);
}

/** A folder in no declared domain is one of its own, counted by statfs. */
async function domainAt(path: string, declared: Domain[]): Promise<Domain> {
  if (!existsSync(path)) throw new InputError(`--path ${path}: no such folder`);
  const holding = await domainsHolding(path, declared);
  const depthOf = (domain: Domain): number => realpathSync(domain.path).length;
  const [innermost] = holding.sort((a, b) => depthOf(b) - depthOf(a));
  return innermost ?? domainOf(realpathSync(path), realpathSync(path), {}, process.env);
}
