<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Memcached as M;

/** The result code of a Memcached's last call. */
abstract class MemcachedResult
{
    /** The codes that calls here give, in the words that programs compare and log. */
    private const MESSAGES = [
        M::RES_SUCCESS => 'SUCCESS',
        M::RES_FAILURE => 'FAILURE',
        M::RES_HOST_LOOKUP_FAILURE => 'getaddrinfo() or getnameinfo() HOSTNAME LOOKUP FAILURE',
        M::RES_CONNECTION_FAILURE => 'CONNECTION FAILURE',
        M::RES_UNKNOWN_READ_FAILURE => 'UNKNOWN READ FAILURE',
        M::RES_PROTOCOL_ERROR => 'PROTOCOL ERROR',
        M::RES_CLIENT_ERROR => 'CLIENT ERROR',
        M::RES_SERVER_ERROR => 'SERVER ERROR',
        M::RES_DATA_EXISTS => 'CONNECTION DATA EXISTS',
        M::RES_NOTSTORED => 'NOT STORED',
        M::RES_NOTFOUND => 'NOT FOUND',
        M::RES_SOME_ERRORS => 'SOME ERRORS WERE REPORTED',
        M::RES_NO_SERVERS => 'NO SERVERS DEFINED',
        M::RES_END => 'SERVER END',
        M::RES_ERRNO => 'SYSTEM ERROR',
        M::RES_NOT_SUPPORTED => 'ACTION NOT SUPPORTED',
        M::RES_TIMEOUT => 'A TIMEOUT OCCURRED',
        M::RES_BUFFERED => 'ACTION QUEUED',
        M::RES_BAD_KEY_PROVIDED => 'A BAD KEY WAS PROVIDED/CHARACTERS OUT OF RANGE',
        M::RES_E2BIG => 'ITEM TOO BIG',
        M::RES_INVALID_ARGUMENTS => 'INVALID ARGUMENTS',
        M::RES_AUTH_FAILURE => 'AUTHENTICATION FAILURE',
        M::RES_SERVER_TEMPORARILY_DISABLED => 'SERVER HAS FAILED AND IS DISABLED UNTIL TIMED RETRY',
        M::RES_SERVER_MEMORY_ALLOCATION_FAILURE => 'SERVER FAILED TO ALLOCATE OBJECT',
        M::RES_PAYLOAD_FAILURE => 'PAYLOAD FAILURE',
    ];

    protected int $code = M::RES_SUCCESS;
    /** The last failure that had a cause to tell of. */
    private ?Failure $error = null;

    public function getResultCode(): int
    {
        return $this->code;
    }

    public function getResultMessage(): string
    {
        return self::MESSAGES[$this->code];
    }

    public function getLastErrorCode(): int
    {
        return $this->error ? self::codeOf($this->error) : M::RES_SUCCESS;
    }

    public function getLastErrorMessage(): string
    {
        return $this->error->message ?? self::MESSAGES[M::RES_SUCCESS];
    }

    public function getLastErrorErrno(): int
    {
        return $this->error->errno ?? 0;
    }

    /**
     * Sets the code by a call's last failure, and gives whether it had none.
     *
     * @param array<Failure> $failures
     */
    protected function settle(array $failures): bool
    {
        $last = $failures ? \end($failures) : null;
        $this->code = $last ? self::codeOf($last) : M::RES_SUCCESS;
        $this->error = $last?->message ? $last : null;
        return !$last;
    }

    protected function fail(int $code): false
    {
        $this->code = $code;
        return false;
    }

    protected function refuse(string $why, int $result = Failure::UNSUPPORTED): false
    {
        $this->settle([new Failure($result, $why)]);
        Client::warn($why);
        return false;
    }

    protected static function codeOf(Failure $failure): int
    {
        return match ($failure->result) {
            Client::RESULT_MISSING => M::RES_NOTFOUND,
            Client::RESULT_NOT_STORED => M::RES_NOTSTORED,
            Client::RESULT_CHANGED => M::RES_DATA_EXISTS,
            Client::RESULT_BAD_KEY => M::RES_BAD_KEY_PROVIDED,
            Client::RESULT_INVALID => M::RES_INVALID_ARGUMENTS,
            Client::RESULT_REFUSED => self::codeOfRefusal(\strtolower($failure->message)),
            Client::RESULT_FAILED => self::codeOfFault($failure),
            Failure::NO_SERVERS => M::RES_NO_SERVERS,
            Failure::BAD_VALUE => M::RES_PAYLOAD_FAILURE,
            Failure::UNSUPPORTED => M::RES_NOT_SUPPORTED,
        };
    }

    private static function codeOfRefusal(string $words): int
    {
        return match (true) {
            \str_contains($words, 'too large') => M::RES_E2BIG,
            \str_contains($words, 'out of memory') => M::RES_SERVER_MEMORY_ALLOCATION_FAILURE,
            \str_contains($words, 'auth') => M::RES_AUTH_FAILURE,
            \str_starts_with($words, 'client') => M::RES_CLIENT_ERROR,
            \str_starts_with($words, 'server') => M::RES_SERVER_ERROR,
            default => M::RES_UNKNOWN_READ_FAILURE,
        };
    }

    private static function codeOfFault(Failure $failure): int
    {
        return match (true) {
            $failure->cause === Client::CAUSE_REFUSAL => M::RES_AUTH_FAILURE,
            \str_contains($failure->message, 'lookup address') => M::RES_HOST_LOOKUP_FAILURE,
            $failure->wasDown => M::RES_SERVER_TEMPORARILY_DISABLED,
            $failure->cause === Client::CAUSE_TIMEOUT => M::RES_TIMEOUT,
            $failure->cause === Client::CAUSE_GARBAGE => M::RES_PROTOCOL_ERROR,
            $failure->cause === Client::CAUSE_SHORTAGE => M::RES_ERRNO,
            $failure->cause !== 0 => M::RES_CONNECTION_FAILURE,
            default => M::RES_FAILURE,
        };
    }
}
