// The error classes of @libsql/client.

export class LibsqlError extends Error {
  constructor(message: string, public code: string, public extendedCode?: string, public rawCode?: number, cause?: Error) {
    super(`${code}: ${message}`, { cause });
    this.name = "LibsqlError";
  }
}

export class LibsqlBatchError extends LibsqlError {
  constructor(message: string, public statementIndex: number, code: string, extendedCode?: string, rawCode?: number, cause?: Error) {
    super(message, code, extendedCode, rawCode, cause);
    this.name = "LibsqlBatchError";
  }
}
